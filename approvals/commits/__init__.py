"""The commit worker: lease, apply, and find out what happened after a crash."""
