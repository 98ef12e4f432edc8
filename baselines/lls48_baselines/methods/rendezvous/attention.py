"""The attention modules of RDV and RiT, which operate on class activation maps (CAMs)."""

import math
from typing import override

import torch
from torch import Tensor, nn
from torch.nn import functional

KEY_DIM = 128


def build_conv_block(
    in_channels: int, out_channels: int, kernel_size: int, stride: int = 1
) -> nn.Sequential:
    """Build a convolution, a batch norm and an ELU. Only a stride of 1 is padded."""
    padding = kernel_size // 2 if stride == 1 else 0
    convolution = nn.Conv2d(in_channels, out_channels, kernel_size, stride, padding)
    return nn.Sequential(convolution, nn.BatchNorm2d(out_channels), nn.ELU())


class GuidedAttention(nn.Module):
    """Attention that the instrument CAMs guide: over channels for verbs, or over positions."""

    def __init__(
        self, in_channels: int, num_instruments: int, num_classes: int, *, over_positions: bool
    ) -> None:
        super().__init__()
        self.over_positions = over_positions
        self.context = build_conv_block(in_channels, num_instruments, 3)
        self.query = build_conv_block(num_instruments, num_instruments, 1)
        self.key = build_conv_block(num_instruments, num_instruments, 1)
        self.guide_query = build_conv_block(num_instruments, num_instruments, 1)
        self.guide_key = build_conv_block(num_instruments, num_instruments, 1)
        self.beta = nn.Parameter(torch.randn(()))
        self.out = nn.Sequential(
            nn.BatchNorm2d(num_instruments), nn.Conv2d(num_instruments, num_classes, 1)
        )

    @override
    def forward(self, features: Tensor, instrument_cams: Tensor) -> Tensor:
        context = self.context(features)
        query = self._to_tokens(self.query(context))
        key = self._to_tokens(self.key(context))
        guide_query = self._to_tokens(self.guide_query(instrument_cams))
        guide_key = self._to_tokens(self.guide_key(instrument_cams))
        scores = (key @ query.mT) * (guide_key @ guide_query.mT)
        attention = (scores / math.sqrt(features.shape[-1])).softmax(1)
        values = context.flatten(2)
        attended = values @ attention if self.over_positions else attention @ values
        cams: Tensor = self.out(context + self.beta * attended.reshape(context.shape))
        return cams

    def _to_tokens(self, maps: Tensor) -> Tensor:
        return maps.flatten(2).mT if self.over_positions else maps.flatten(2)


class TemporalAttention(nn.Module):
    """RiT's TAM, which replaces the last frame's CAMs by a gated sum over all frames.

    Its input and output are `[clips, frames, classes, height, width]`.
    """

    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.gate = nn.Sequential(
            nn.Linear(num_classes, 1, bias=False), nn.BatchNorm1d(1), nn.Sigmoid()
        )

    @override
    def forward(self, cams: Tensor) -> Tensor:
        gates = self.gate(cams.mean((3, 4)).flatten(0, 1)).view(*cams.shape[:2], 1, 1, 1)
        return torch.cat([cams[:, :-1], (gates * cams).sum(1, keepdim=True)], dim=1)


class TemporalVerbFusion(nn.Module):
    """Two `TemporalAttention` layers that fuse a clip's verb CAMs into those of its last frame."""

    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.first = TemporalAttention(num_classes)
        self.second = TemporalAttention(num_classes)
        self.between = nn.Sequential(nn.BatchNorm2d(num_classes), nn.ELU())

    @override
    def forward(self, cams: Tensor) -> Tensor:
        hidden = self.between(self.first(cams).flatten(0, 1)).reshape(cams.shape)
        fused: Tensor = self.second(hidden)
        return fused[:, -1]


def _build_pooled_projection(in_features: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(in_features, KEY_DIM), nn.BatchNorm1d(KEY_DIM), nn.ELU())


class MixedAttentionLayer(nn.Module):
    """A decoder layer with one self-attention head, and a cross-attention head per component.

    Args:
        head_sizes: The numbers of triplets, instruments, verbs and targets.
        layer_norm_size: The CAMs' height and width for layer norms, or `None` for batch norms.
        is_last: Whether to omit the feed-forward block's final activation.
    """

    def __init__(
        self, head_sizes: list[int], *, layer_norm_size: torch.Size | None, is_last: bool
    ) -> None:
        super().__init__()
        num_triplets = head_sizes[0]
        self.query = nn.Sequential(nn.Dropout(0.3), _build_pooled_projection(num_triplets))
        self.keys = nn.ModuleList(_build_pooled_projection(size) for size in head_sizes)
        self.values = nn.ModuleList(build_conv_block(size, KEY_DIM, 1) for size in head_sizes)
        self.merge = build_conv_block(len(head_sizes) * KEY_DIM, num_triplets, 3)
        output_block = build_conv_block(num_triplets, num_triplets, 1)
        self.feed_forward = nn.Sequential(
            build_conv_block(num_triplets, num_triplets, 3),
            output_block[:-1] if is_last else output_block,
        )
        self.norms = nn.ModuleList(
            nn.LayerNorm([num_triplets, *layer_norm_size])
            if layer_norm_size
            else nn.BatchNorm2d(num_triplets)
            for _ in range(2)
        )

    @override
    def forward(self, x: Tensor, component_cams: list[Tensor]) -> Tensor:
        sources = [x, *component_cams]
        cam_size = component_cams[0].shape[2:]
        keys = torch.stack(
            [key(source.mean((2, 3))) for key, source in zip(self.keys, sources, strict=True)], 1
        )
        query = self.query(x.mean((2, 3)))
        values = [value(source) for value, source in zip(self.values, sources, strict=True)]
        values[0] = functional.interpolate(values[0], cam_size)
        x = functional.interpolate(x, cam_size)
        # The softmax normalizes across the four heads.
        attention = (keys[..., None] * query[:, None, None] / math.sqrt(KEY_DIM)).softmax(1)
        attended = (attention @ torch.stack(values, 1).flatten(3)).reshape(len(x), -1, *cam_size)
        x = self.norms[0](functional.elu(x) + self.merge(attended))
        output: Tensor = self.norms[1](x + self.feed_forward(x))
        return output
