"""The agent API: load, validate, call one service, render."""
