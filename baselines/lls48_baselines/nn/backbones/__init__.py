"""Image backbones: how to build one, the settings that select one, and each preset's default."""

from lls48_baselines.nn.backbones.presets import get_preset_backbone, preset_basics
from lls48_baselines.nn.backbones.settings import BackboneSettings, FeatureSettings, ImageSettings
from lls48_baselines.nn.backbones.spec import (
    RANDOM_WEIGHTS,
    BackboneInfo,
    BackboneSpec,
    get_backbone_info,
)

__all__ = [
    "RANDOM_WEIGHTS",
    "BackboneInfo",
    "BackboneSettings",
    "BackboneSpec",
    "FeatureSettings",
    "ImageSettings",
    "get_backbone_info",
    "get_preset_backbone",
    "preset_basics",
]
