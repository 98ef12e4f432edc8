"""Flag frames that are blank or may show the operating room, for review by a person."""

import cv2

from lls48.frames.image_io import RgbImage

# These texts are stored in flags.csv and in clip manifests, and a rerun compares them.
BLANK_REASON = "a frame is blank"
NOT_TISSUE_REASON = "a frame has little of the colour of tissue"
DETECTOR_REASON = "the score file marks it as out of body"

SCREENING_SIZE = 64
"""The width and height, in pixels, at which a frame is screened."""
MAX_DARK_INTENSITY = 25
MIN_LIT_FRACTION = 0.03
MIN_INTENSITY_STD = 3
MIN_RED_TO_GREEN_RATIO = 1.1
MIN_RED_FRACTION = 0.25


def detect_out_of_body(image: RgbImage) -> str | None:
    """Test whether a frame is blank, or has too few red pixels to show tissue.

    Dark pixels are ignored, so the black border of an endoscopic image has no effect.

    Args:
        image: A `[height, width, 3]` RGB frame.

    Returns:
        `BLANK_REASON`, `NOT_TISSUE_REASON`, or `None` if the frame is not flagged.
    """
    resized = cv2.resize(image, (SCREENING_SIZE, SCREENING_SIZE), interpolation=cv2.INTER_NEAREST)
    pixels = resized.reshape(-1, 3)
    lit_pixels = pixels[pixels.max(axis=1) > MAX_DARK_INTENSITY].astype(float)
    is_dark = len(lit_pixels) < MIN_LIT_FRACTION * len(pixels)
    if is_dark or lit_pixels.std(axis=0).max() < MIN_INTENSITY_STD:
        return BLANK_REASON
    is_red = lit_pixels[:, 0] > MIN_RED_TO_GREEN_RATIO * lit_pixels[:, 1]
    return NOT_TISSUE_REASON if is_red.mean() < MIN_RED_FRACTION else None
