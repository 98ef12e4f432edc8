import io

import cv2
import numpy as np
import pytest
from PIL import Image

from lls48.errors import FileFormatError
from lls48.frames.image_io import decode_image

NOISE_IMAGE = np.random.default_rng(0).integers(256, size=(64, 96, 3), dtype=np.uint8)
EXIF_ORIENTATION_TAG = 274
ROTATE_CLOCKWISE = 6


def encode_image(image_format, image=NOISE_IMAGE, mode="RGB", **options):
    output = io.BytesIO()
    Image.fromarray(image).convert(mode).save(output, image_format, **options)
    return output.getvalue()


def decode_with_pillow(content):
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))


@pytest.fixture(params=[".png", ".jpg"])
def extension(request):
    return request.param


@pytest.fixture(params=[(20, 30), (20, 30, 3), (20, 30, 4)], ids=["gray", "rgb", "rgba"])
def encoded_image(request, extension):
    image = np.random.default_rng(0).integers(0, 255, request.param, np.uint8)
    return cv2.imencode(extension, image)[1]


def test_any_channel_count_is_decoded_to_rgb(encoded_image):
    expected = cv2.imdecode(encoded_image, cv2.IMREAD_COLOR)[..., ::-1]
    np.testing.assert_array_equal(decode_image(encoded_image.tobytes(), "frame"), expected)


def test_truncated_image_is_rejected(encoded_image):
    with pytest.raises(FileFormatError, match="frame-7"):
        decode_image(encoded_image.tobytes()[:-40], "frame-7")


@pytest.mark.parametrize(
    ("image_format", "options"),
    [("JPEG", {}), ("JPEG", {"optimize": True}), ("PNG", {}), ("PNG", {"compress_level": 0})],
)
@pytest.mark.parametrize(("start_fraction", "end_fraction"), [(0.25, 0.75), (0.5, 1)])
def test_half_zeroed_image_is_rejected(image_format, options, start_fraction, end_fraction):
    content = bytearray(encode_image(image_format, **options))
    end_marker_size = 2 if image_format == "JPEG" else 12
    start = int(start_fraction * len(content))
    end = int(end_fraction * len(content)) - end_marker_size
    content[start:end] = bytes(end - start)
    with pytest.raises(FileFormatError, match="frame-7"):
        decode_image(bytes(content), "frame-7")


@pytest.mark.parametrize("padding", [bytes(1000), b"camera padding"], ids=["zeros", "text"])
def test_jpeg_with_padding_before_its_end_marker_is_accepted(padding):
    content = encode_image("JPEG")
    padded_content = content[:-2] + padding + content[-2:]
    expected = decode_with_pillow(content)
    np.testing.assert_allclose(decode_image(padded_content, "frame"), expected, atol=2)


def test_black_jpeg_whose_scan_is_zeros_is_accepted():
    content = encode_image("JPEG", np.zeros((720, 1280, 3), np.uint8), optimize=True)
    assert bytes(4096) in content
    assert decode_image(content, "frame").max() == 0


@pytest.mark.parametrize(
    ("image_format", "mode"), [("PNG", "RGB"), ("PNG", "RGBA"), ("JPEG", "RGB")]
)
def test_exif_orientation_is_applied(image_format, mode):
    exif = Image.Exif()
    exif[EXIF_ORIENTATION_TAG] = ROTATE_CLOCKWISE
    content = encode_image(image_format, mode=mode, exif=exif)
    expected = np.rot90(decode_with_pillow(content), -1)
    np.testing.assert_allclose(decode_image(content, "frame"), expected, atol=2)
