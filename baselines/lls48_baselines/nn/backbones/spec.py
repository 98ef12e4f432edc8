"""Build any timm network, or X3D-M, as a backbone without a classifier."""

__lazy_modules__ = ["timm"]

import difflib
import re
import textwrap
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, Self

import timm
import torch
from pydantic import BeforeValidator, Field

from lls48.errors import ConfigurationError, FileFormatError, NetworkError
from lls48.frames.resize import MAX_SIDE
from lls48.utils.hashing import hash_file_cached
from lls48_baselines.config import Settings
from lls48_baselines.nn import x3d

BACKBONE_ALIASES = {
    "convnext-t": "convnext_tiny.fb_in22k_ft_in1k",
    "resnet-50": "resnet50.a1_in1k",
    "swin-t": "swin_tiny_patch4_window7_224.ms_in1k",
    "swin-b-224": "swin_base_patch4_window7_224.ms_in22k_ft_in1k",
    "swin-b-384": "swin_base_patch4_window12_384.ms_in22k_ft_in1k",
    "swin-l": "swin_large_patch4_window7_224.ms_in22k",
}
PRETRAINED_WEIGHTS = "pretrained"
RANDOM_WEIGHTS = "random"


def _parse_input_size(value: object) -> object:
    """Split text such as `256x448` into height and width. A single number stays as it is."""
    if not isinstance(value, str) or value.isdecimal():
        return value
    return re.split(r"\s*[x×,]\s*", value.strip("[]() "), flags=re.IGNORECASE)


_SideLength = Annotated[int, Field(ge=32, le=MAX_SIDE)]
InputSize = Annotated[
    _SideLength | tuple[_SideLength, _SideLength], BeforeValidator(_parse_input_size)
]


@dataclass(frozen=True, kw_only=True)
class BackboneInfo:
    """Metadata of a backbone that is available without building it."""

    name: str
    """The full name, with any alias resolved."""
    architecture: str | None
    """The name without the tag of its pretrained weights, if timm records it."""
    input_size: int
    """The side length, in pixels, at which it was pretrained."""
    has_fixed_input_size: bool
    """Whether another input size must be passed to its constructor."""


def get_backbone_info(name: str) -> BackboneInfo:
    """Look up a backbone by its alias, its timm name or `x3d-m`.

    Raises:
        ConfigurationError: If no backbone has that name.
    """
    name = BACKBONE_ALIASES.get(name.lower(), name)
    if name.lower() == x3d.NAME:
        return BackboneInfo(
            name=x3d.NAME,
            architecture=x3d.NAME,
            input_size=x3d.INPUT_SIZE,
            has_fixed_input_size=False,
        )
    if not timm.is_model(name):
        matches = difflib.get_close_matches(name, [*BACKBONE_ALIASES, *timm.list_models()])
        suggestion = f" Did you mean {' or '.join(matches)}?" if matches else ""
        raise ConfigurationError(
            f"backbone={name!r} is neither a timm model nor one of "
            f"{', '.join([*BACKBONE_ALIASES, x3d.NAME])}.{suggestion}"
        )
    try:
        config = timm.models.get_pretrained_cfg(name) or timm.models.PretrainedCfg()
    except RuntimeError as error:
        raise ConfigurationError(f"backbone={name!r} is unknown to timm: {error}") from None
    return BackboneInfo(
        name=name,
        architecture=config.architecture,
        input_size=config.input_size[-1],
        has_fixed_input_size=config.fixed_input_size,
    )


class BackboneSpec(Settings):
    """Everything that is needed to build a backbone."""

    name: str
    """Name of a timm model, or `x3d-m`."""
    size: InputSize
    """Input size in pixels: one side of a square, or height and width."""
    weights: str = RANDOM_WEIGHTS
    """Initial weights: `pretrained`, `random`, or the path of a file."""
    frozen_stages: int = 0
    """Number of early stages whose parameters are not trained."""

    @property
    def fingerprint(self) -> str:
        """The text that identifies it in a cache key. A weights file counts by its content."""
        path = self._get_weights_path()
        weights = hash_file_cached(path) if path else self.weights
        return f"{self.name} {self.size} {weights} {self.frozen_stages}"

    @property
    def window_length(self) -> int:
        """The number of consecutive frames in one input."""
        return x3d.WINDOW_LENGTH if self.name == x3d.NAME else 1

    def without_weights(self) -> Self:
        """Return a copy that loads no weights, for a caller that loads a state dict."""
        return self.model_copy(update={"weights": RANDOM_WEIGHTS})

    def build(self) -> Any:
        """Build the network, with global pooling and without a classifier.

        Raises:
            ConfigurationError: If `weights` names no file, or `frozen_stages` is too large.
            FileFormatError: If the file does not hold this network's tensors.
            NetworkError: If the pretrained weights cannot be downloaded.
        """
        path = self._get_weights_path()
        try:
            network = self._build_x3d(path) if self.name == x3d.NAME else self._build_timm(path)
        except Exception as error:  # Errors of the hub and of the file formats share no base class.
            if self.weights == RANDOM_WEIGHTS:
                raise
            reason = textwrap.shorten(str(error), 160)
            message = f"Cannot load weights={self.weights!r} into {self.name} ({reason})."
            if path:
                raise FileFormatError(
                    f"{message} The file must hold that model's tensors and nothing else, "
                    "as a safetensors file does."
                ) from None
            raise NetworkError(
                f"{message} Check the connection, or set this backbone's `weights` to a file."
            ) from None
        if self.frozen_stages:
            _freeze_stages(network, self.frozen_stages)
        return network

    def _build_x3d(self, weights_path: Path | None) -> Any:
        network = x3d.X3d()
        if self.weights != RANDOM_WEIGHTS:
            network.load_pretrained(weights_path)
        return network.to(memory_format=torch.channels_last_3d)

    def _build_timm(self, weights_path: Path | None) -> Any:
        is_pretrained = self.weights != RANDOM_WEIGHTS
        options: dict[str, Any] = {"pretrained": is_pretrained, "num_classes": 0}
        if weights_path:
            options["pretrained_cfg_overlay"] = {"file": str(weights_path), "custom_load": False}
        info = get_backbone_info(self.name)
        if info.has_fixed_input_size and info.input_size != self.size:
            options["img_size"] = self.size
        return timm.create_model(self.name, **options).to(memory_format=torch.channels_last)

    def _get_weights_path(self) -> Path | None:
        if self.weights in (PRETRAINED_WEIGHTS, RANDOM_WEIGHTS):
            return None
        path = Path(self.weights).expanduser()
        if not path.is_file():
            raise ConfigurationError(
                f"weights must be {PRETRAINED_WEIGHTS!r}, {RANDOM_WEIGHTS!r} or the path of a "
                f"file, and {path} is not a file."
            )
        return path


def _freeze_stages(network: Any, stage_count: int) -> None:
    """Freeze every parameter up to the end of the first `stage_count` feature stages."""
    stage_names = [stage["module"] for stage in getattr(network, "feature_info", ())]
    if stage_count >= len(stage_names):
        raise ConfigurationError(
            f"frozen_stages={stage_count} exceeds this backbone's maximum of "
            f"{max(len(stage_names) - 1, 0)}."
        )
    *_, last_module = network.get_submodule(stage_names[stage_count - 1]).modules()
    for module in takewhile(lambda module: module is not last_module, network.modules()):
        for parameter in module.parameters(recurse=False):
            parameter.requires_grad_(False)
    last_module.requires_grad_(False)
