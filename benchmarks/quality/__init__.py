"""Accuracy and error rates on real data."""
