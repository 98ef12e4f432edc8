"""Run a benchmark from the repository root, as in `python -m benchmarks.speed.scoring`."""
