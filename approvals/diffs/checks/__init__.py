"""The warnings about one file of a change."""
