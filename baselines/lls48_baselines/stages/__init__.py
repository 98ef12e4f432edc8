"""Stages that several methods share, and the base classes from which a plug-in derives its own."""

from lls48_baselines.stages.features import Extract, FeatureSet, features_of
from lls48_baselines.stages.frame import Classify, OnFrames
from lls48_baselines.stages.sequence import OnVideos

__all__ = ["Classify", "Extract", "FeatureSet", "OnFrames", "OnVideos", "features_of"]
