"""Read the CurConMix+ authors' checkpoint files, and convert them to this package's networks."""

__lazy_modules__ = ["timm.models.swin_transformer"]

import pickle
import re
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel
from timm.models.swin_transformer import checkpoint_filter_fn

from lls48.errors import FileFormatError
from lls48.utils.serialization import translate_validation_errors
from lls48_baselines.nn.backbones import BackboneSpec
from lls48_baselines.nn.frame_model import FrameModel
from lls48_baselines.nn.mrtt import Mrtt, MrttConfig
from lls48_baselines.nn.state_dict import add_prefix, strip_prefix
from lls48_baselines.types import NamedTensors

_MRTT_KEY_REPLACEMENTS = {
    r"^fusion_logit$": "beta_logit",
    r"^ks_logits$": "gamma_logits",
    r"^spatial_": "",
    r"^temporal_paths\.": "pathways.",
    r"\.temporal\.encoder\.": ".",
    r"\.classifier\.": ".head.",
}
_POSITIONAL_ENCODING_SUFFIX = ".pos.pe"
_TIMM_0_5_4_KEY = "layers.0.downsample.reduction.weight"
"""Later versions of timm downsample at the start of the next Swin stage."""


class _TransformerMetadata(BaseModel):
    nhead: int
    num_layers: int
    dim_feedforward: int


class _CheckpointMetadata(BaseModel):
    """The `meta` entry of a checkpoint. Field names are the authors'."""

    dataset: str
    fold: int
    num_classes: int


class EncoderMetadata(_CheckpointMetadata):
    """The metadata of a Swin encoder with its linear head."""

    model_name: str
    input_resolution: int


class MrttMetadata(_CheckpointMetadata):
    """The metadata of a temporal model, in which `ks` are the strides."""

    embed_dim: int
    ks: tuple[int, ...]
    temporal_cfg: _TransformerMetadata


def read_checkpoint(path: Path) -> tuple[EncoderMetadata | MrttMetadata, NamedTensors]:
    """Read a checkpoint's metadata and state dict, with `weights_only` so that it runs no code.

    Raises:
        FileFormatError: If the file is corrupt or has another structure.
    """
    try:
        checkpoint: Any = torch.load(path, "cpu", weights_only=True, mmap=True)
        metadata_class = MrttMetadata if "ks" in checkpoint["meta"] else EncoderMetadata
        state_dict = checkpoint["model"]
    except (pickle.UnpicklingError, RuntimeError, KeyError, TypeError, IndexError):
        raise FileFormatError(
            f"{path} is corrupt, or is not one of the authors' released checkpoints.",
            hint="`lls48 download` with the name of the weights repairs them.",
        ) from None
    with translate_validation_errors(f"The metadata of {path}", FileFormatError):
        return metadata_class.model_validate(checkpoint["meta"]), state_dict


def convert_encoder(metadata: EncoderMetadata, state_dict: NamedTensors) -> FrameModel:
    """Build a frame model from a state dict in the layout of timm 0.5.4 or of current timm.

    Raises:
        RuntimeError: If a tensor is missing, unexpected or of the wrong shape.
    """
    backbone = BackboneSpec(name=metadata.model_name, size=metadata.input_resolution)
    model = FrameModel(backbone, metadata.num_classes)
    swin_state = strip_prefix("model.", state_dict)
    if _TIMM_0_5_4_KEY in swin_state:
        swin_state = checkpoint_filter_fn(swin_state, model.encoder.network)
    head_state = add_prefix("head.", strip_prefix("head.", state_dict))
    model.load_state_dict(add_prefix("encoder.network.", swin_state) | head_state)
    return model


def convert_mrtt(metadata: MrttMetadata, state_dict: NamedTensors) -> Mrtt:
    """Build an MRTT from the authors' state dict.

    Raises:
        RuntimeError: If a tensor is missing, unexpected or of the wrong shape.
    """
    config = MrttConfig(
        strides=metadata.ks,
        layers=metadata.temporal_cfg.num_layers,
        heads=metadata.temporal_cfg.nhead,
        feed_forward=metadata.temporal_cfg.dim_feedforward,
    )
    converted = {}
    for key, tensor in state_dict.items():
        if key.endswith(_POSITIONAL_ENCODING_SUFFIX):  # `Mrtt` computes it for any length.
            continue
        for pattern, replacement in _MRTT_KEY_REPLACEMENTS.items():
            key = re.sub(pattern, replacement, key)
        converted[key] = tensor
    model = Mrtt(metadata.embed_dim, metadata.num_classes, config)
    model.load_state_dict(converted)
    return model
