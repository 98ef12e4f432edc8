"""Hash every frame in a time window of a video, to recognize a trimmed copy of a recording."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from lls48.errors import InputError
from lls48.frames.image_io import RgbImage, resize_image
from lls48.frames.perceptual_hash import PerceptualHashes, hash_frames, parse_hashes
from lls48.frames.resize import ResizeSpec
from lls48.video.recording import Span
from lls48.video.sampling import sample_frames

DECODED_FRAME_SIZE = 128
MAX_FRAME_RATE = 30
WINDOW_MARGIN_SECONDS = 6
MAX_WINDOW_SECONDS = 120


def hash_middle_window(
    spans: Sequence[Span], period: float, resize_spec: ResizeSpec | None = None
) -> PerceptualHashes:
    """Hash enough consecutive frames to include some that were sampled every `period` seconds.

    The window stays within the middle half of the video, which excludes title screens.

    Args:
        spans: The video.
        period: Seconds between the samples, or between the starts of the clips, to include.
        resize_spec: How the frames to compare with were resized before they were hashed.

    Returns:
        One hash for each frame. Empty if the window cannot be decoded.
    """
    duration = sum(span.duration for span in spans)
    window_seconds = min(period + WINDOW_MARGIN_SECONDS, MAX_WINDOW_SECONDS, duration / 2)
    frame_rate = min(spans[0].frame_rate, MAX_FRAME_RATE)
    # Resizing to a very small frame aliases enough to change its hash, so only that is repeated.
    if resize_spec is None or min(resize_spec.shape[:2]) >= DECODED_FRAME_SIZE:
        resize_spec = None
        spans = [_set_frame_size(span, DECODED_FRAME_SIZE) for span in spans]

    def hash_frame(image: RgbImage) -> bytes:
        return hash_frames([resize_image(image, resize_spec) if resize_spec else image]).tobytes()

    start_time = (duration - window_seconds) / 2
    frame_count = int(window_seconds * frame_rate) + 1
    samples = []
    with suppress(InputError):  # Corruption is an error only in frames that the caller uses.
        samples = sample_frames(spans, start_time, 1 / frame_rate, frame_count, hash_frame)
    return parse_hashes(b"".join(sample.value for sample in samples))


def _set_frame_size(span: Span, size: int) -> Span:
    return replace(span, rendering=replace(span.rendering, width=size, height=size))
