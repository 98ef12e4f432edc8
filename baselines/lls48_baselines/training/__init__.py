"""Train a method on a dataset, and write the run directory."""
