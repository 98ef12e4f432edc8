"""Augmentation of one image on a CPU. OpenCV releases the GIL, so loader threads can run it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from lls48.frames.image_io import RgbImage
from lls48_baselines.data.augmentation.parameters import (
    HUE_COUNT,
    AugmentationParameters,
    get_noise_pool,
)


def augment_image(image: RgbImage, parameters: AugmentationParameters) -> RgbImage:
    """Apply `parameters` to a uint8 `[height, width, 3]` RGB image."""
    if parameters.flip_vertical:
        image = np.asarray(cv2.flip(image, 0))
    if parameters.flip_horizontal:
        image = np.asarray(cv2.flip(image, 1))
    if parameters.autocontrast:
        image = _stretch_contrast(image)
    if parameters.warp is not None:
        border = cv2.BORDER_REFLECT_101 if parameters.reflect_border else cv2.BORDER_CONSTANT
        size = image.shape[1::-1]
        image = np.asarray(cv2.warpAffine(image, parameters.warp, size, borderMode=border))
    if parameters.hsv_shift is not None:
        image = _shift_hsv(image, parameters.hsv_shift)
    if parameters.noise_std:
        image = _add_noise(image, parameters.noise_offset, parameters.noise_std)
    return image


def _stretch_contrast(image: RgbImage) -> RgbImage:
    ranges = [cv2.minMaxLoc(channel)[:2] for channel in cv2.split(image)]
    minima, maxima = np.array([(low, high) if high > low else (0, 255) for low, high in ranges]).T
    table = ((np.arange(256)[:, None] - minima) * 255 / (maxima - minima)).clip(0, 255)
    return np.asarray(cv2.LUT(image, table.astype(np.uint8)[None]))


def _shift_hsv(image: RgbImage, shift: NDArray[np.float64]) -> RgbImage:
    table = np.arange(256)[:, None] + shift
    table[:, 0] %= HUE_COUNT
    lookup = table.clip(0, 255).astype(np.uint8)[None]
    shifted = cv2.LUT(cv2.cvtColor(image, cv2.COLOR_RGB2HSV), lookup)
    return np.asarray(cv2.cvtColor(shifted, cv2.COLOR_HSV2RGB))


def _add_noise(image: RgbImage, offset: int, std: float) -> RgbImage:
    noise = get_noise_pool(image.size)[offset : offset + image.size].reshape(image.shape)
    return np.asarray(cv2.addWeighted(image, 1, noise, std, 0, dtype=cv2.CV_8U))
