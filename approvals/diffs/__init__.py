"""Read patches; compute hunks and warnings. Imports no Django."""
