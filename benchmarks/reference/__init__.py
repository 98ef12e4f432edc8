"""The implementations that the speed benchmarks compare with."""
