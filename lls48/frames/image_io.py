"""Decode and resize images. All three codec libraries release the GIL."""

__lazy_modules__ = ["cv2", "imagecodecs", "simplejpeg"]

import re
import zlib
from contextlib import suppress

import cv2
import imagecodecs
import numpy as np
import simplejpeg
from numpy.typing import NDArray

from lls48.errors import FileFormatError
from lls48.frames.resize import ResizeSpec

RgbImage = NDArray[np.uint8]
"""Shape `[height, width, 3]`."""

DECODER_VERSION = 2
"""Increment this when `decode_image` returns other pixels for a file, or starts to reject one."""

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_END = b"IEND\xaeB`\x82"
_PNG_8_BIT_RGB = b"\x08\x02"  # The bit depth and the color type, at offset 24.
_JPEG_SIGNATURE = b"\xff\xd8"
_JPEG_START_OF_SCAN = b"\xff\xda"
_JPEG_END_OF_IMAGE = b"\xff\xd9"
_JPEG_CORRUPTION_WARNING = re.compile(
    "premature end|bad (Huffman|arithmetic) code|instead of RST", re.IGNORECASE
)
_MIN_JPEG_BYTES = 128
_ZERO_RUN = bytes(256)
_MAX_PIXEL_COUNT = 2**30  # The same limit as OpenCV's.


def decode_image(content: bytes, source: object) -> RgbImage:
    """Decode an image file to RGB, and apply its EXIF orientation.

    Args:
        content: The bytes of a PNG, a JPEG or any other file that OpenCV reads.
        source: The name of the file in the error message.

    Raises:
        FileFormatError: If `content` is truncated, corrupt or not an image.
    """
    if not is_truncated(content):
        with suppress(RuntimeError, ValueError, cv2.error):
            if content.startswith(_PNG_SIGNATURE):
                return _decode_png(content)
            if content.startswith(_JPEG_SIGNATURE):
                return _decode_jpeg(content)
            return _decode_with_opencv(content)
    raise FileFormatError(
        f"{source} is damaged, or is not an image.",
        hint="Run `lls48 verify` to check the other files.",
    )


def is_truncated(content: bytes) -> bool:
    """Return whether a file is empty, or is a PNG or JPEG without its end marker.

    OpenCV would decode such an image, and fill the missing part with gray.
    """
    if content.startswith(_JPEG_SIGNATURE):
        has_end_marker = content.rfind(_JPEG_END_OF_IMAGE) >= content.rfind(_JPEG_START_OF_SCAN)
        return not has_end_marker or len(content) < _MIN_JPEG_BYTES
    # `rfind` searches from the end, where the marker is.
    return not content or (content.startswith(_PNG_SIGNATURE) and content.rfind(_PNG_END) < 0)


def resize_image(image: RgbImage, resize_spec: ResizeSpec) -> RgbImage:
    """Resize `image` to the size of `resize_spec`, without preserving its aspect ratio."""
    interpolation = cv2.INTER_AREA if resize_spec.filter == "area" else cv2.INTER_LINEAR
    size = (resize_spec.width, resize_spec.height)
    return np.asarray(cv2.resize(image, size, interpolation=interpolation))


def _decode_with_opencv(content: bytes) -> RgbImage:
    image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB)
    if image is None:
        raise ValueError("OpenCV cannot decode the image")
    return np.asarray(image, np.uint8)


def _decode_png(content: bytes) -> RgbImage:
    if content[24:26] == _PNG_8_BIT_RGB and b"eXIf" not in _validate_png_chunks(content):
        # The same pixels as OpenCV's, in two thirds of the time. It ignores EXIF and checksums.
        return np.asarray(imagecodecs.spng_decode(content))[..., :3]
    return _decode_with_opencv(content)


def _validate_png_chunks(content: bytes) -> list[bytes]:
    """Return the chunk types, or raise `ValueError` if a chunk of pixel data fails its CRC."""
    view = memoryview(content)
    chunk_types: list[bytes] = []
    offset = len(_PNG_SIGNATURE)
    while chunk_types[-1:] != [b"IEND"]:
        chunk_type = content[offset + 4 : offset + 8]
        crc_offset = offset + 8 + int.from_bytes(view[offset : offset + 4])
        expected_crc = int.from_bytes(view[crc_offset : crc_offset + 4])
        if not chunk_type.isalpha() or (
            chunk_type == b"IDAT" and zlib.crc32(view[offset + 4 : crc_offset]) != expected_crc
        ):
            raise ValueError(f"Corrupt PNG chunk at byte {offset}")
        chunk_types.append(chunk_type)
        offset = crc_offset + 4
    return chunk_types


def _decode_jpeg(content: bytes) -> RgbImage:
    """Treat libjpeg's corruption warnings as errors. OpenCV prints them, and returns garbage."""
    try:
        image = _decode_jpeg_strictly(content)
    except ValueError as warning:
        if _JPEG_CORRUPTION_WARNING.search(str(warning)):
            raise
        # Cameras write harmless padding and irregular headers, which also cause warnings.
        # Zeros in the scan are padding only if the image is complete without them.
        scan_end = content.rfind(_JPEG_END_OF_IMAGE)
        scan_start = content.rfind(_JPEG_START_OF_SCAN, 0, scan_end)
        if content.find(_ZERO_RUN, scan_start, scan_end) >= 0:
            _decode_jpeg_strictly(content[:scan_end].rstrip(b"\0") + _JPEG_END_OF_IMAGE)
        return _decode_with_opencv(content)
    # Only OpenCV applies the EXIF orientation.
    return _decode_with_opencv(content) if b"Exif\0" in content else image


def _decode_jpeg_strictly(content: bytes) -> RgbImage:
    height, width, *_ = simplejpeg.decode_jpeg_header(content)
    if height * width > _MAX_PIXEL_COUNT:
        raise ValueError(f"The JPEG has {width}x{height} pixels")
    return np.asarray(simplejpeg.decode_jpeg(content, strict=True))
