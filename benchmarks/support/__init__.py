"""Timing functions and input generators that benchmarks share."""
