"""A component's frame teacher, in which a learned query for each class attends to a feature map."""

import math
from dataclasses import dataclass, field
from typing import Self, override

import torch
from pydantic import PositiveInt, model_validator
from torch import Tensor, nn

from lls48.schema import Component
from lls48_baselines.config import Settings
from lls48_baselines.methods.mt4mtl_kd.component_loss import ComponentBceLoss
from lls48_baselines.nn.backbones import BackboneSpec
from lls48_baselines.nn.frame_model import Encoder
from lls48_baselines.recipe import CACHE_KEY, Engine
from lls48_baselines.stages import OnFrames
from lls48_baselines.types import NamedTensors

NUM_HEADS = 4
NUM_DECODER_LAYERS = 2
DROPOUT = 0.1


class QueryDecoderConfig(Settings):
    """The architecture of a frame teacher's transformer."""

    width: PositiveInt = 1536
    """Embedding dimension of the frame teachers' transformer. It must be a multiple of 4."""
    feed_forward: PositiveInt = 8192
    """Hidden size of the frame teachers' feed-forward layers."""

    @model_validator(mode="after")
    def _check_width(self) -> Self:
        if self.width % NUM_HEADS:
            raise ValueError(
                f"width={self.width} must be a multiple of the {NUM_HEADS} attention heads"
            )
        return self


def build_2d_positional_encoding(height: int, width: int, dim: int, device: torch.device) -> Tensor:
    """Return `[height * width, dim]` sinusoids: half for each axis, with coordinates up to 2π."""
    frequencies = 10_000 ** (-torch.arange(0, dim // 2, 2, device=device) / (dim // 2))
    axes = [
        torch.arange(1, length + 1, device=device) * 2 * math.pi / length
        for length in (height, width)
    ]
    angles = torch.cartesian_prod(*axes)[..., None] * frequencies
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)


class AttentionLayer(nn.Module):
    """A post-norm transformer layer that adds positions to queries and keys, but not to values."""

    def __init__(self, config: QueryDecoderConfig) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(config.width, NUM_HEADS, DROPOUT, batch_first=True)
        self.feed_forward = nn.Sequential(
            nn.Linear(config.width, config.feed_forward),
            nn.ReLU(),
            nn.Dropout(DROPOUT),
            nn.Linear(config.feed_forward, config.width),
        )
        self.dropout = nn.Dropout(DROPOUT)
        self.norms = nn.ModuleList(nn.LayerNorm(config.width) for _ in range(2))
        for parameter in self.parameters():
            if parameter.ndim > 1:
                nn.init.xavier_uniform_(parameter)

    @override
    def forward(
        self, x: Tensor, query_positions: Tensor, memory: Tensor, memory_positions: Tensor
    ) -> Tensor:
        attended, _ = self.attention(
            x + query_positions, memory + memory_positions, memory, need_weights=False
        )
        x = self.norms[0](x + self.dropout(attended))
        output: Tensor = self.norms[1](x + self.dropout(self.feed_forward(x)))
        return output


class FrameTeacher(nn.Module):
    """A backbone, one self-attention layer, and a decoder with a query for each class.

    It returns `[batch, config.width]` `features` and `[batch, num_classes]` `logits`.
    """

    def __init__(
        self, backbone: BackboneSpec, num_classes: int, config: QueryDecoderConfig
    ) -> None:
        super().__init__()
        dim = config.width
        self.encoder = Encoder(backbone)
        self.encoder.freeze_head()
        self.entry = nn.Linear(self.encoder.network.num_features, dim)
        self.context = AttentionLayer(config)
        self.decoder = nn.ModuleList(AttentionLayer(config) for _ in range(NUM_DECODER_LAYERS))
        self.norm = nn.LayerNorm(dim)
        self.queries = nn.Parameter(torch.randn(num_classes, dim))
        # Each class has its own linear classifier, which reads only that class's query.
        bound = dim**-0.5
        self.weight = nn.Parameter(torch.empty(num_classes, dim).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(num_classes).uniform_(-bound, bound))

    @override
    def forward(self, images: Tensor) -> NamedTensors:
        feature_map = self.encoder.network.forward_features(self.encoder.normalize(images))
        grid = self.entry(self.encoder.to_nhwc(feature_map))
        _, height, width, dim = grid.shape
        positions = build_2d_positional_encoding(height, width, dim, grid.device)
        memory = self.context(grid.flatten(1, 2), positions, grid.flatten(1, 2), positions)
        x = self.queries.new_zeros(len(images), *self.queries.shape)
        for layer in self.decoder:
            x = layer(x, self.queries, memory, positions)
        logits = (self.norm(x).float() * self.weight).sum(-1) + self.bias
        return {"features": memory.mean(1).float(), "logits": logits}


@dataclass(frozen=True, kw_only=True)
class TrainFrameTeacher(OnFrames):
    """Trains a `FrameTeacher`, and outputs its `features` and `logits` for the training frames."""

    kind = "TeachFrames"

    component: Component
    network_config: QueryDecoderConfig = field(metadata={CACHE_KEY: "shape"})

    @override
    def run(self, engine: Engine) -> NamedTensors:
        labels = self.train.labels
        num_classes = len(labels.target.actions.names(self.component))
        model = FrameTeacher(self.backbone, num_classes, self.network_config)
        objective = ComponentBceLoss(model, labels, self.component)
        lesson = self.lesson(engine, objective, "rendezvous", validation_component=self.component)
        model.load_state_dict(engine.fit(lesson))
        return engine.infer(model, self.train.frames.with_size(self.backbone.size))
