"""The server-side commands."""
