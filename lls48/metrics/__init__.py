"""Metric functions on NumPy arrays. Nothing here reads a dataset or a file."""
