"""Trained models on disk: the run manifest, released weights and leakage detection."""
