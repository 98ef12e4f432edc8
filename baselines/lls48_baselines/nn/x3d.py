"""X3D-M (Feichtenhofer, 2020), with the tensor names of PyTorchVideo's Kinetics weights."""

__lazy_modules__ = ["safetensors.torch"]

from collections import OrderedDict
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, override

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

NAME = "x3d-m"
INPUT_SIZE = 224
WINDOW_LENGTH = 16
KINETICS_WEIGHTS_URL = "https://dl.fbaipublicfiles.com/pytorchvideo/model_zoo/kinetics/X3D_M.pyth"


class _StageConfig(NamedTuple):
    depth: int
    inner_channels: int
    squeeze_channels: int
    out_channels: int


_STAGES = (
    _StageConfig(depth=3, inner_channels=54, squeeze_channels=8, out_channels=24),
    _StageConfig(depth=5, inner_channels=108, squeeze_channels=8, out_channels=48),
    _StageConfig(depth=11, inner_channels=216, squeeze_channels=16, out_channels=96),
    _StageConfig(depth=7, inner_channels=432, squeeze_channels=32, out_channels=192),
)
_STEM_CHANNELS = 24
_HEAD_CHANNELS = 432


def _build_sequential(**modules: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(modules))


def _build_pointwise_conv(in_channels: int, out_channels: int, stride: int = 1) -> nn.Conv3d:
    return nn.Conv3d(in_channels, out_channels, 1, (1, stride, stride), bias=False)


class SqueezeExcitation(nn.Module):
    """Scales each channel by a gate that is computed from the global average."""

    def __init__(self, channels: int, squeeze_channels: int) -> None:
        super().__init__()
        self.block = nn.Sequential(
            nn.Conv3d(channels, squeeze_channels, 1),
            nn.ReLU(),
            nn.Conv3d(squeeze_channels, channels, 1),
            nn.Sigmoid(),
        )

    @override
    def forward(self, x: Tensor) -> Tensor:
        gate: Tensor = self.block(x.mean((2, 3, 4), keepdim=True))
        return x * gate


class ResidualBlock(nn.Module):
    """An inverted bottleneck. A stage's first block halves the spatial resolution."""

    def __init__(self, block_index: int, in_channels: int, stage: _StageConfig) -> None:
        super().__init__()
        inner_channels = stage.inner_channels
        out_channels = stage.out_channels
        is_first = block_index == 0
        has_excitation = block_index % 2 == 0
        stride = 2 if is_first else 1
        self.branch1_conv = (
            _build_pointwise_conv(in_channels, out_channels, stride) if is_first else nn.Identity()
        )
        self.branch1_norm = (
            nn.Identity() if in_channels == out_channels else nn.BatchNorm3d(out_channels)
        )
        self.branch2 = _build_sequential(
            conv_a=_build_pointwise_conv(in_channels, inner_channels),
            norm_a=nn.BatchNorm3d(inner_channels),
            act_a=nn.ReLU(),
            conv_b=nn.Conv3d(
                inner_channels,
                inner_channels,
                kernel_size=3,
                stride=(1, stride, stride),
                padding=1,
                groups=inner_channels,
                bias=False,
            ),
            norm_b=nn.Sequential(
                nn.BatchNorm3d(inner_channels),
                SqueezeExcitation(inner_channels, stage.squeeze_channels)
                if has_excitation
                else nn.Identity(),
            ),
            act_b=nn.SiLU(),
            conv_c=_build_pointwise_conv(inner_channels, out_channels),
            norm_c=nn.BatchNorm3d(out_channels),
        )
        # The block initially equals its shortcut.
        nn.init.zeros_(self.branch2.get_parameter("norm_c.weight"))

    @override
    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.branch1_norm(self.branch1_conv(x)) + self.branch2(x))


class X3d(nn.Module):
    """Maps `[clips, 3, frames, height, width]` to `[clips, num_features]`, like a timm backbone."""

    num_features = 2048
    pretrained_cfg: ClassVar = {"mean": (0.45,) * 3, "std": (0.225,) * 3}
    feature_info: ClassVar = [{"module": f"blocks.{index}"} for index in range(1 + len(_STAGES))]

    def __init__(self) -> None:
        super().__init__()
        channels = _STEM_CHANNELS
        # The published weights swap the names of the spatial and the temporal convolution.
        stem_convs = _build_sequential(
            conv_t=nn.Conv3d(3, channels, (1, 3, 3), (1, 2, 2), (0, 1, 1), bias=False),
            conv_xy=nn.Conv3d(
                channels, channels, (5, 1, 1), padding=(2, 0, 0), groups=channels, bias=False
            ),
        )
        blocks = [_build_sequential(conv=stem_convs, norm=nn.BatchNorm3d(channels), act=nn.ReLU())]
        for stage in _STAGES:
            residual_blocks = nn.Sequential()
            for block_index in range(stage.depth):
                residual_blocks.append(ResidualBlock(block_index, channels, stage))
                channels = stage.out_channels
            blocks.append(_build_sequential(res_blocks=residual_blocks))
        pool = _build_sequential(
            pre_conv=_build_pointwise_conv(channels, _HEAD_CHANNELS),
            pre_norm=nn.BatchNorm3d(_HEAD_CHANNELS),
            pre_act=nn.ReLU(),
            mean=nn.AdaptiveAvgPool3d(1),
            post_conv=_build_pointwise_conv(_HEAD_CHANNELS, self.num_features),
            post_act=nn.ReLU(),
        )
        self.blocks = nn.Sequential(*blocks, _build_sequential(pool=pool, dropout=nn.Dropout(0.5)))

    @override
    def forward(self, clips: Tensor) -> Tensor:
        features: Tensor = self.blocks(clips).flatten(1)
        return features

    def load_pretrained(self, path: Path | None) -> None:
        """Load PyTorchVideo's weights, without their classifier, from `path` or else by download.

        Only tensors and plain values are read, so a file cannot run code.
        """
        checkpoint: Any
        if path is None:
            checkpoint = torch.hub.load_state_dict_from_url(
                KINETICS_WEIGHTS_URL, map_location="cpu", weights_only=True
            )
        elif path.suffix == ".safetensors":
            checkpoint = load_file(path)
        else:
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        state_dict = checkpoint.get("model_state", checkpoint)
        self.load_state_dict(
            {key: tensor for key, tensor in state_dict.items() if ".proj." not in key}
        )
