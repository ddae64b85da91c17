"""One small module for each kind of target: preview, apply, and find out what happened."""
