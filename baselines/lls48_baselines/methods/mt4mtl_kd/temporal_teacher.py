"""A component's temporal teacher: MS-TCT (Dai et al., 2022) on the frame teacher's features."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Annotated, override

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from lls48.schema import Component
from lls48_baselines.config import CommaSeparatedTuple, Settings
from lls48_baselines.methods.mt4mtl_kd.component_loss import ComponentBceLoss
from lls48_baselines.nn.heads import LinearHead
from lls48_baselines.recipe import CACHE_KEY, Engine
from lls48_baselines.stages.sequence import OnVideos, sample_window
from lls48_baselines.types import NamedTensors

NUM_HEADS = 8
MLP_RATIO = 8
MIXER_BRANCH_COUNT = 3

_StageWidth = Annotated[int, Field(gt=0, multiple_of=NUM_HEADS)]


class MsTctConfig(Settings):
    """The architecture of an `MsTct`."""

    widths: CommaSeparatedTuple[_StageWidth] = (256, 384, 576, 864)
    """Embedding dimension of each stage of the temporal teachers. Each must be a multiple of 8."""
    mixed: PositiveInt = 512
    """Embedding dimension of the mixer that fuses the stages' outputs."""
    window: PositiveInt = 256
    """Sequence length of the temporal teachers, in frames."""


class TemporalConv(nn.Conv1d):
    """A convolution with kernel size 3 on `[videos, frames, channels]`."""

    def __init__(self, in_channels: int, out_channels: int, groups: int = 1) -> None:
        super().__init__(in_channels, out_channels, 3, padding=1, groups=groups)

    @override
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.mT).mT


class GlobalLocalBlock(nn.Module):
    """Global self-attention, then a feed-forward layer with a depthwise temporal convolution."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        hidden_dim = MLP_RATIO * dim
        self.norm = nn.LayerNorm(dim)
        self.attention = nn.MultiheadAttention(dim, NUM_HEADS, batch_first=True)
        self.local = nn.Sequential(
            nn.LayerNorm(dim),
            nn.Linear(dim, hidden_dim),
            TemporalConv(hidden_dim, hidden_dim, groups=hidden_dim),
            nn.GELU(),
            nn.Linear(hidden_dim, dim),
        )

    @override
    def forward(self, x: Tensor) -> Tensor:
        normalized = self.norm(x)
        x = x + self.attention(normalized, normalized, normalized, need_weights=False)[0]
        output: Tensor = x + self.local(x)
        return output


class MsTct(nn.Module):
    """Maps `[videos, frames, num_features]` to logits, in consecutive windows of fixed length."""

    def __init__(self, num_features: int, num_classes: int, config: MsTctConfig) -> None:
        super().__init__()
        mixer_dim = config.mixed
        self.window_length = config.window
        self.dropout = nn.Dropout(0.5)
        self.parts = nn.ModuleList(
            nn.Sequential(
                TemporalConv(input_dim, dim),
                nn.LayerNorm(dim),
                GlobalLocalBlock(dim),
                GlobalLocalBlock(dim),
                nn.LayerNorm(dim),
            )
            for input_dim, dim in pairwise((num_features, *config.widths))
        )
        self.projections = nn.ModuleList(nn.Linear(dim, mixer_dim) for dim in config.widths)
        # For each earlier stage, the mixer's linear branches from the last stage, as one layer.
        self.from_last = nn.ModuleList(
            nn.Linear(mixer_dim, MIXER_BRANCH_COUNT * mixer_dim) for _ in config.widths[1:]
        )
        self.fuse = nn.Linear(len(config.widths) * mixer_dim, mixer_dim)
        self.head = LinearHead(mixer_dim, num_classes)

    @override
    def forward(self, features: Tensor) -> Tensor:
        windows = features.split(self.window_length, 1)
        return torch.cat([self._forward_window(window) for window in windows], 1)

    def _forward_window(self, features: Tensor) -> Tensor:
        x = self.dropout(features)
        scales = []
        for stage, projection in zip(self.parts, self.projections, strict=True):
            x = stage(x)
            scales.append(projection(x))
        *earlier_scales, last_scale = scales
        mixed_scales = [
            MIXER_BRANCH_COUNT * scale
            + branches(last_scale).unflatten(-1, (MIXER_BRANCH_COUNT, -1)).sum(-2)
            for scale, branches in zip(earlier_scales, self.from_last, strict=True)
        ]
        fused = self.fuse(torch.cat([last_scale, *reversed(mixed_scales)], -1))
        logits: Tensor = self.head(self.dropout(fused))
        return logits


@dataclass(frozen=True, kw_only=True)
class TrainTemporalTeacher(OnVideos):
    """Trains an `MsTct` on random windows, and outputs its `logits` for the training frames."""

    kind = "TeachVideos"

    component: Component
    network_config: MsTctConfig = field(metadata={CACHE_KEY: "shape"})

    @override
    def run(self, engine: Engine) -> NamedTensors:
        labels = self.train.labels
        num_classes = len(labels.target.actions.names(self.component))
        model = MsTct(self.get_num_features(engine), num_classes, self.network_config)
        objective = ComponentBceLoss(model, labels, self.component)
        lesson = self.lesson(engine, objective, crop=self._sample_windows)
        return {"logits": self.fit_and_predict(engine, lesson)}

    def _sample_windows(self, video_slices: list[slice], rng: np.random.Generator) -> list[slice]:
        shortest_length = min(video.stop - video.start for video in video_slices)
        length = min(self.network_config.window, shortest_length)
        return [sample_window(video, length, rng) for video in video_slices]
