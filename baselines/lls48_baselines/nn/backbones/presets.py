"""The backbone that each preset uses by default."""

from typing import Any

from lls48_baselines.config import Preset
from lls48_baselines.nn.backbones.settings import BackboneSettings
from lls48_baselines.nn.backbones.spec import RANDOM_WEIGHTS

PAPER_VALIDATION_CASE_COUNT = 5
_PRESET_BACKBONES: dict[Preset, dict[str, Any]] = {
    "paper": {"backbone": "swin-b-224"},
    "cpu": {"backbone": "resnet18.a1_in1k", "frozen_stages": 2},
    "tiny": {"backbone": "test_resnet", "weights": RANDOM_WEIGHTS, "size": 48},
}


def preset_basics(preset: Preset, **paper_overrides: Any) -> dict[str, Any]:
    """Return the keyword arguments of `ImageSettings` that all methods share in a preset.

    Args:
        preset: The preset's name.
        **paper_overrides: Settings that apply to the `paper` preset only.
    """
    settings = dict(_PRESET_BACKBONES[preset])
    if preset == "paper":
        settings |= {"validation_cases": PAPER_VALIDATION_CASE_COUNT, **paper_overrides}
    return settings


def get_preset_backbone(preset: Preset, name: str | None = None) -> BackboneSettings:
    """Return a preset's backbone settings, with the architecture `name` if one is given."""
    overrides: dict[str, Any] = {"backbone": name} if name else {}
    return BackboneSettings(**_PRESET_BACKBONES[preset] | overrides)
