"""Augmentation of a whole batch by tensor operations, with no data-dependent control flow.

Intermediate images are rounded as OpenCV's 8-bit ones are, so that both give the same images.
"""

from collections.abc import Sequence
from typing import override

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lls48.frames.resize import ResizeSpec
from lls48_baselines.data.augmentation.parameters import (
    HUE_COUNT,
    Augmentation,
    AugmentationParameters,
    get_noise_pool,
)

HUE_SECTOR = HUE_COUNT // 6
_IDENTITY_WARP = np.eye(2, 3)
_NO_HSV_SHIFT = np.full(3, np.nan)


class BatchAugmentation(nn.Module):
    """Applies one augmentation policy to a batch of images of one size, on any device."""

    def __init__(self, policy: Augmentation, resize_spec: ResizeSpec) -> None:
        super().__init__()
        self.policy = policy
        self.resize_spec = resize_spec
        self.noise_pool = nn.Buffer(torch.from_numpy(get_noise_pool(resize_spec.byte_count)))

    def encode_parameters(self, parameters: Sequence[AugmentationParameters]) -> Tensor:
        """Return a float32 CPU tensor with one row for each image, which `forward` decodes."""
        warps = np.array([_IDENTITY_WARP if row.warp is None else row.warp for row in parameters])
        is_flipped = np.array([(row.flip_horizontal, row.flip_vertical) for row in parameters])
        # `grid_sample` maps output to input coordinates, both of which run from -1 to 1.
        half_size = (np.array([self.resize_spec.width, self.resize_spec.height]) - 1) / 2
        inverse = np.linalg.inv(warps[..., :2])
        linear = inverse * half_size / half_size[:, None]
        offset = inverse @ (half_size - warps[..., 2])[..., None] / half_size[:, None] - 1
        sampling_maps = np.dstack([linear, offset]) * np.where(is_flipped, -1, 1)[..., None]
        columns = [
            sampling_maps.reshape(-1, 6),
            [_NO_HSV_SHIFT if row.hsv_shift is None else row.hsv_shift for row in parameters],
            [(row.autocontrast, row.noise_offset, row.noise_std) for row in parameters],
        ]
        return torch.from_numpy(np.hstack(columns, dtype=np.float32))

    @override
    def forward(self, images: Tensor, parameters: Tensor) -> Tensor:
        """Augment uint8 `[..., height, width, 3]` images, each by its row of `parameters`."""
        columns = parameters[..., None, None].split([6, 3, 1, 1, 1], dim=1)
        sampling_maps, hsv_shift, autocontrast, noise_offset, noise_std = columns
        pixels = images.flatten(0, -4).permute(0, 3, 1, 2).float()
        if self.policy == "rendezvous":
            pixels = torch.where(autocontrast > 0, _stretch_contrast(pixels), pixels)
            pixels = _warp(pixels, sampling_maps, "zeros")
        else:
            pixels = _warp(pixels, sampling_maps, "reflection")
            pixels = torch.where(hsv_shift.isnan(), pixels, _shift_hsv(pixels, hsv_shift))
        pixels = pixels.permute(0, 2, 3, 1)
        if self.policy == "curconmix":
            noise_windows = self.noise_pool.unfold(0, self.resize_spec.byte_count, 1)
            noise = noise_windows[noise_offset.flatten().long()].view(pixels.shape)
            pixels = noise.mul_(noise_std).add_(pixels).round_().clamp_(0, 255)
        return pixels.to(torch.uint8, memory_format=torch.contiguous_format).view(images.shape)


def _stretch_contrast(pixels: Tensor) -> Tensor:
    minimum = pixels.amin((2, 3), keepdim=True)
    value_range = pixels.amax((2, 3), keepdim=True) - minimum
    return torch.where(value_range > 0, ((pixels - minimum) * 255 / value_range).floor(), pixels)


def _warp(pixels: Tensor, sampling_maps: Tensor, padding_mode: str) -> Tensor:
    # `affine_grid` would compute this with a matrix product of depth 3, which GPUs do slowly.
    height, width = pixels.shape[2:]
    x = torch.linspace(-1, 1, width, device=pixels.device)[:, None]
    y = torch.linspace(-1, 1, height, device=pixels.device)[:, None, None]
    x_weight, y_weight, offset = sampling_maps.reshape(-1, 1, 1, 2, 3).unbind(-1)
    grid = (x_weight * x + offset) + y_weight * y
    warped = functional.grid_sample(pixels, grid, padding_mode=padding_mode, align_corners=True)
    return warped.round_()


def _shift_hsv(pixels: Tensor, shift: Tensor) -> Tensor:
    red, green, blue = pixels.split(1, dim=1)
    value = pixels.amax(1, keepdim=True)
    chroma = value - pixels.amin(1, keepdim=True)
    saturation = (255 * chroma / value.clamp(min=1)).round()
    hue = torch.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    hue = torch.where(value == red, green - blue, hue)
    hue = (HUE_SECTOR * hue / chroma.clamp(min=1) + 0.5).floor()

    hue_shift, saturation_shift, value_shift = shift.split(1, dim=1)
    value = (value + value_shift).clamp(0, 255)
    chroma = value * (saturation + saturation_shift).clamp(0, 255) / 255
    # Red, green and blue are at their minimum around sectors 3, 5 and 1 of the hue circle.
    channel_phases = torch.arange(5, 0, -2, device=pixels.device)[:, None, None]
    sector = ((hue + hue_shift) / HUE_SECTOR + channel_phases) % 6
    return torch.round(value - chroma * (2 - (sector - 2).abs()).clamp(0, 1))
