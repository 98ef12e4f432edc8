"""256-bit DCT hashes of frames, which survive re-encoding, resizing and black bars."""

__lazy_modules__ = ["PIL", "cv2", "imagehash"]

from collections.abc import Iterable

import cv2
import imagehash
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lls48.frames.image_io import RgbImage

HASH_SIDE = 16
HASH_BYTES = HASH_SIDE**2 // 8
THUMBNAIL_SIDE = 64
MARGIN = 8
"""Cropped from each side of the thumbnail, since every procedure has the endoscope's dark rim."""
MAX_BAR_INTENSITY = 20
MIN_CONTENT_FRACTION = 0.05
"""A row or column with fewer pixels above `MAX_BAR_INTENSITY` belongs to a black bar."""
MAX_BLANK_STD = 1

PerceptualHashes = NDArray[np.uint8]
"""Shape `[frame_count, HASH_BYTES]`."""


def hash_frames(frames: Iterable[RgbImage]) -> PerceptualHashes:
    """Return the hashes of those RGB `frames` that are not blank. Runs store these values."""
    return parse_hashes(b"".join(map(_hash_frame, frames)))


def parse_hashes(content: bytes) -> PerceptualHashes:
    """Split concatenated hashes into an array, without copying them."""
    return np.frombuffer(content, np.uint8).reshape(-1, HASH_BYTES)


def _hash_frame(image: RgbImage) -> bytes:
    gray = _crop_black_bars(np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)))
    thumbnail = cv2.resize(gray, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA)
    center = thumbnail[MARGIN:-MARGIN, MARGIN:-MARGIN]
    # Plain bars and gradients are as uninformative as a solid color.
    texture = center - center.mean(0) - center.mean(1, keepdims=True)
    if texture.std() <= MAX_BLANK_STD:
        return b""
    bits = imagehash.phash(Image.fromarray(center), HASH_SIDE, len(center) // HASH_SIDE).hash
    return np.packbits(bits).tobytes()


def _crop_black_bars(gray: NDArray[np.uint8]) -> NDArray[np.uint8]:
    is_content = gray > MAX_BAR_INTENSITY
    rows = np.flatnonzero(is_content.mean(1) > MIN_CONTENT_FRACTION)
    columns = np.flatnonzero(is_content.mean(0) > MIN_CONTENT_FRACTION)
    if min(len(rows), len(columns)) <= MARGIN:
        return gray
    return gray[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
