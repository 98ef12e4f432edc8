"""Read predictions, align them with a dataset, and compute results and comparisons."""
