"""Rules and facts in, verdict out. Imports no Django."""
