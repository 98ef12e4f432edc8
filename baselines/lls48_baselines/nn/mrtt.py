"""The multi-resolution temporal transformer (MRTT) of CurConMix+."""

from typing import override

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from lls48.errors import ConfigurationError
from lls48_baselines.config import CommaSeparatedTuple, Settings
from lls48_baselines.nn.heads import LinearHead


class MrttConfig(Settings):
    """The architecture of an `Mrtt`."""

    strides: CommaSeparatedTuple[PositiveInt] = (4, 5, 6)
    """Temporal pooling stride of each transformer pathway, in frames."""
    layers: PositiveInt = 3
    """Number of transformer layers in each pathway."""
    heads: PositiveInt = 4
    """Number of attention heads. It must divide the backbone's feature dimension."""
    feed_forward: PositiveInt = 2048
    """Hidden size of the transformer's feed-forward layers."""
    dropout: float = Field(default=0.1, ge=0, lt=1)
    """Dropout probability in the transformer and before the spatial head."""
    input_scale: PositiveFloat = 1
    """Scale factor of the input features. Unscaled, a ResNet's are much smaller than the
    positional encoding."""
    learn_gamma: bool = True
    """Whether the fusion weights of the pathways are learned. Otherwise they are equal."""
    learn_beta: bool = True
    """Whether the fusion weight of the spatial and temporal logits is learned. Otherwise it is
    0.5."""


def build_positional_encoding(length: int, dim: int, device: torch.device) -> Tensor:
    """Return the `[length, dim]` sinusoidal encoding, with sines and cosines interleaved."""
    frequencies = 10_000 ** (-torch.arange(0, dim, 2, device=device) / dim)
    angles = torch.arange(length, device=device)[:, None] * frequencies
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)[:, :dim]


class Pathway(nn.Module):
    """A transformer encoder whose tokens are the means of `stride` consecutive frames."""

    def __init__(
        self, num_features: int, num_outputs: int, stride: int, config: MrttConfig
    ) -> None:
        super().__init__()
        self.stride = stride
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                num_features,
                nhead=config.heads,
                dim_feedforward=config.feed_forward,
                dropout=config.dropout,
                batch_first=True,
                norm_first=True,
            )
            for _ in range(config.layers)
        )
        self.head = LinearHead(num_features, num_outputs)

    @override
    def forward(self, features: Tensor, valid_mask: Tensor | None) -> Tensor:
        frame_count, num_features = features.shape[1:]
        if valid_mask is None:
            frame_weights = torch.ones_like(features[..., :1])
        else:
            frame_weights = valid_mask[..., None].float()
        valid_counts = self._sum_windows(frame_weights)
        tokens = self._sum_windows(features * frame_weights) / valid_counts.clamp(min=1)
        tokens = tokens + build_positional_encoding(tokens.shape[1], num_features, features.device)
        padding_mask = None if valid_mask is None else valid_counts[..., 0] == 0
        for layer in self.layers:
            tokens = layer(tokens, src_key_padding_mask=padding_mask)
        logits: Tensor = self.head(tokens)
        return logits.repeat_interleave(self.stride, 1)[:, :frame_count]

    def _sum_windows(self, values: Tensor) -> Tensor:
        padded = functional.pad(values, (0, 0, 0, -values.shape[1] % self.stride))
        return padded.reshape(len(values), -1, self.stride, values.shape[2]).sum(2)


class Mrtt(nn.Module):
    """Fuses a per-frame classifier with transformer pathways at several temporal resolutions.

    Raises:
        ConfigurationError: If `config.heads` does not divide `num_features`.
    """

    def __init__(self, num_features: int, num_outputs: int, config: MrttConfig) -> None:
        super().__init__()
        if num_features % config.heads:
            raise ConfigurationError(
                f"mrtt.heads={config.heads} must divide the backbone's feature dimension, "
                f"{num_features}."
            )
        self.pathways = nn.ModuleList(
            Pathway(num_features, num_outputs, stride, config) for stride in config.strides
        )
        self.input_scale = config.input_scale
        self.norm = nn.LayerNorm(num_features)
        self.dropout = nn.Dropout(config.dropout)
        self.head = LinearHead(num_features, num_outputs)
        self.gamma_logits = nn.Parameter(
            torch.zeros(len(config.strides)), requires_grad=config.learn_gamma
        )
        self.beta_logit = nn.Parameter(torch.zeros(()), requires_grad=config.learn_beta)

    @override
    def forward(self, features: Tensor, valid_mask: Tensor | None = None) -> Tensor:
        """Return `[videos, frames, num_outputs]` logits.

        Args:
            features: `[videos, frames, num_features]`.
            valid_mask: `[videos, frames]`, False for padding. `None` means no padding.
        """
        features = self.input_scale * features
        pathway_logits = torch.stack(
            [pathway(features, valid_mask) for pathway in self.pathways], -1
        )
        temporal_logits = (pathway_logits * self.gamma_logits.softmax(0)).sum(-1)
        spatial_logits: Tensor = self.head(self.dropout(self.norm(features)))
        beta = self.beta_logit.sigmoid()
        return beta * spatial_logits + (1 - beta) * temporal_logits
