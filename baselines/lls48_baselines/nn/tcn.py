"""Temporal convolutional networks (TCNs), from `[videos, frames, features]` to logits."""

from typing import override

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from lls48_baselines.config import CommaSeparatedTuple, Settings
from lls48_baselines.nn.heads import LinearHead
from lls48_baselines.nn.multi_stage import MultiStageModel


class DilatedResidualLayer(nn.Module):
    """A dilated and a pointwise convolution with a residual, on `[videos, channels, frames]`."""

    def __init__(self, channels: int, dilation: int, *, is_causal: bool) -> None:
        super().__init__()
        self.dilation = dilation
        self.is_causal = is_causal
        self.dilated = nn.Conv1d(channels, channels, 3)
        self.pointwise = nn.Sequential(nn.ReLU(), nn.Conv1d(channels, channels, 1), nn.Dropout(0.5))

    @override
    def forward(self, x: Tensor) -> Tensor:
        # A dilation beyond the sequence length reads only padding, so this gives the same result.
        dilation = min(self.dilation, x.shape[-1])
        padded = functional.pad(x, (2 * dilation, 0) if self.is_causal else (dilation, dilation))
        hidden = functional.conv1d(
            padded, self.dilated.weight, self.dilated.bias, dilation=dilation
        )
        residual: Tensor = self.pointwise(hidden)
        return x + residual


def _build_dilated_layers(channels: int, num_layers: int, *, is_causal: bool) -> nn.Sequential:
    layers = [
        DilatedResidualLayer(channels, 2**index, is_causal=is_causal) for index in range(num_layers)
    ]
    return nn.Sequential(*layers)


class TcnConfig(Settings):
    """The architecture of a causal multi-stage TCN."""

    stages: PositiveInt = 2
    """Number of TCN stages. Each refines the probabilities of the previous one."""
    layers: int = Field(ge=1, le=24)
    """Number of dilated convolution layers in each stage. Each doubles the receptive field."""
    width: PositiveInt
    """Number of hidden channels of the TCN."""


class CausalTcnStage(nn.Module):
    """An input projection, causal dilated layers and a linear head."""

    def __init__(self, num_features: int, num_classes: int, config: TcnConfig) -> None:
        super().__init__()
        self.entry = nn.Linear(num_features, config.width)
        self.layers = _build_dilated_layers(config.width, config.layers, is_causal=True)
        self.head = LinearHead(config.width, num_classes)

    @override
    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.head(self.layers(self.entry(features).mT).mT)
        return logits


def build_causal_tcn(
    num_features: int, num_classes: int, config: TcnConfig, *, is_single_label: bool
) -> MultiStageModel:
    """Build a multi-stage TCN whose output at a frame depends on no later frame."""
    input_sizes = [num_features] + [num_classes] * (config.stages - 1)
    stages = [CausalTcnStage(input_size, num_classes, config) for input_size in input_sizes]
    return MultiStageModel(stages, is_single_label=is_single_label)


class PyramidTcnConfig(Settings):
    """The architecture of a `PyramidTcn`."""

    layers: CommaSeparatedTuple[PositiveInt] = (11, 10, 10, 10)
    """Number of dilated convolution layers in each stage of the temporal pyramid."""
    width: PositiveInt = 512
    """Number of hidden channels of the temporal pyramid."""
    masked: float = Field(default=0, ge=0, lt=1)
    """Masking probability: the fraction of input feature elements set to zero in training."""


class PyramidTcn(nn.Module):
    """A non-causal multi-stage TCN with a feature pyramid over its stages."""

    def __init__(self, num_features: int, num_outputs: int, config: PyramidTcnConfig) -> None:
        super().__init__()
        self.mask_probability = config.masked
        self.entry = nn.Sequential(nn.Dropout1d(0.5), nn.Conv1d(num_features, config.width, 1))
        self.parts = nn.ModuleList(
            _build_dilated_layers(config.width, num_layers, is_causal=False)
            for num_layers in config.layers
        )
        self.lateral = nn.Conv1d(config.width, config.width, 1)
        self.head = LinearHead(config.width, num_outputs)

    def forward_scales(self, features: Tensor) -> list[Tensor]:
        """Return the logits at each scale of the pyramid, from the top down."""
        if self.training and self.mask_probability:
            features = features * (torch.rand_like(features) >= self.mask_probability)
        hidden = self.entry(features.mT)
        stage_outputs = []
        for stage in self.parts:
            hidden = stage(hidden)
            stage_outputs.append(hidden)
        pyramid = [stage_outputs.pop()]
        for stage_output in reversed(stage_outputs):
            pyramid.append(pyramid[-1] + self.lateral(stage_output))
        return [self.head(scale.mT) for scale in pyramid]

    @override
    def forward(self, features: Tensor) -> Tensor:
        return self.forward_scales(features)[-1]
