"""The published augmentation policies, as distributions over one image's parameters."""

__lazy_modules__ = ["cv2"]

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

OPERATION_PROBABILITY = 0.5
RENDEZVOUS_FLIP_PROBABILITY = 0.4
MAX_SHIFT_FRACTION = 0.0625
MAX_SCALE_CHANGE = 0.1
MAX_ROTATION_DEGREES = 45
RENDEZVOUS_MAX_ROTATION_DEGREES = 90
MAX_HSV_SHIFT = 5
NOISE_VARIANCE_RANGE = (10, 50)
NOISE_OFFSET_COUNT = 2**20
HUE_COUNT = 180
"""OpenCV's 8-bit hue is in units of two degrees."""

Augmentation = Literal["selfd", "curconmix", "rendezvous"]


@dataclass
class AugmentationParameters:
    """Operations on one image, in the order of their application."""

    flip_vertical: bool = False
    flip_horizontal: bool = False
    autocontrast: bool = False
    warp: NDArray[np.float64] | None = None
    """A `[2, 3]` affine map from input to output pixel coordinates."""
    reflect_border: bool = True
    """Whether the warp pads by reflection, and not with black."""
    hsv_shift: NDArray[np.float64] | None = None
    noise_offset: int = 0
    """The start of this image's noise in `get_noise_pool`."""
    noise_std: float = 0


def sample_selfd(height: int, width: int, rng: np.random.Generator) -> AugmentationParameters:
    """Sample a flip, an affine warp and a color shift, each for half of the images."""
    should_flip, should_warp, should_shift_hsv = (rng.random(3) < OPERATION_PROBABILITY).tolist()
    parameters = AugmentationParameters(flip_horizontal=should_flip)
    if should_warp:
        center = ((width - 1) / 2, (height - 1) / 2)
        degrees = rng.uniform(-MAX_ROTATION_DEGREES, MAX_ROTATION_DEGREES)
        scale = 1 + rng.uniform(-MAX_SCALE_CHANGE, MAX_SCALE_CHANGE)
        warp = np.array(cv2.getRotationMatrix2D(center, degrees, scale), np.float64)
        warp[:, 2] += rng.uniform(-MAX_SHIFT_FRACTION, MAX_SHIFT_FRACTION, 2) * (width, height)
        parameters.warp = warp
    if should_shift_hsv:
        parameters.hsv_shift = rng.uniform(-MAX_HSV_SHIFT, MAX_HSV_SHIFT, 3).round()
    return parameters


def sample_curconmix(height: int, width: int, rng: np.random.Generator) -> AugmentationParameters:
    """Sample SelfD's operations, and Gaussian noise for half of the images."""
    parameters = sample_selfd(height, width, rng)
    if rng.random() < OPERATION_PROBABILITY:
        parameters.noise_offset = int(rng.integers(NOISE_OFFSET_COUNT))
        parameters.noise_std = np.sqrt(rng.uniform(*NOISE_VARIANCE_RANGE))
    return parameters


def sample_rendezvous(height: int, width: int, rng: np.random.Generator) -> AugmentationParameters:
    """Sample flips, autocontrast, and a rotation that is scaled to keep the whole image."""
    parameters = AugmentationParameters(
        flip_vertical=rng.random() < RENDEZVOUS_FLIP_PROBABILITY,
        flip_horizontal=rng.random() < RENDEZVOUS_FLIP_PROBABILITY,
        autocontrast=rng.random() < OPERATION_PROBABILITY,
        reflect_border=False,
    )
    size = np.array([width, height])
    degrees = rng.uniform(-RENDEZVOUS_MAX_ROTATION_DEGREES, RENDEZVOUS_MAX_ROTATION_DEGREES)
    linear = np.array(cv2.getRotationMatrix2D((0, 0), degrees, 1))[:, :2]
    linear *= (size / (abs(linear) @ size))[:, None]
    parameters.warp = np.column_stack([linear, (np.eye(2) - linear) @ (size - 1) / 2])
    return parameters


SAMPLERS: dict[Augmentation, Callable[[int, int, np.random.Generator], AugmentationParameters]] = {
    "selfd": sample_selfd,
    "curconmix": sample_curconmix,
    "rendezvous": sample_rendezvous,
}


@cache
def get_noise_pool(value_count: int) -> NDArray[np.float32]:
    """Return standard normal values, of which each image takes `value_count` consecutive ones.

    On a CPU, fresh noise would cost more than all the other operations together.
    """
    return np.random.default_rng(0).standard_normal(value_count + NOISE_OFFSET_COUNT, np.float32)
