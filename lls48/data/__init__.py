"""The `Dataset` that every reader returns, its statistics, and its PyTorch adapters."""
