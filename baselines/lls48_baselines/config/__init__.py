"""Typed, immutable settings, and the overrides that users apply to a preset."""

from lls48_baselines.config.overrides import format_setting_value, parse_overrides
from lls48_baselines.config.settings import (
    CommaSeparatedTuple,
    MethodSettings,
    Precision,
    Preset,
    Settings,
    parse_precision,
    parse_preset,
)

__all__ = [
    "CommaSeparatedTuple",
    "MethodSettings",
    "Precision",
    "Preset",
    "Settings",
    "format_setting_value",
    "parse_overrides",
    "parse_precision",
    "parse_preset",
]
