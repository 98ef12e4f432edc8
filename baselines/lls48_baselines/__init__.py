"""Reference models for surgical workflow recognition, on one training engine."""

# Importing a subpackage must not load PyTorch unless that subpackage uses it.
__lazy_modules__ = [
    "lls48_baselines.inference.dataset",
    "lls48_baselines.inference.video",
    "lls48_baselines.runs.loading",
    "lls48_baselines.training.pipeline",
]

from lls48_baselines.inference.dataset import predict
from lls48_baselines.inference.video import predict_video
from lls48_baselines.runs.loading import open_models
from lls48_baselines.training.pipeline import train

__all__ = ["open_models", "predict", "predict_video", "train"]
