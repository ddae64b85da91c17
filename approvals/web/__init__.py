"""The pages: load, validate, call one service, render."""
