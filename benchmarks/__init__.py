"""Benchmarks and the replay tool. They drive a real installation from outside."""
