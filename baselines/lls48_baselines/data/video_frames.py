"""A `FrameSource` for a video file, sampled as a model's training frames were."""

import hashlib
import math
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import IO

import numpy as np

from lls48.errors import InputError
from lls48.frames.image_io import RgbImage, resize_image
from lls48.frames.resize import FrameSize, ResizeSpec
from lls48.metrics.types import FloatArray
from lls48.schema.sampling import Sampling
from lls48.utils.parallel import map_in_order
from lls48.utils.progress import track_progress
from lls48.video.recording import Recording
from lls48.video.sampling import sample_frames
from lls48_baselines.data.frame_source import FrameLayout, ImageReader

CASE_NAME = "recording"
"""Stands for the file's name, which may identify a patient."""


class VideoFrameSource:
    """A recording's frames, decoded once and stored at every requested size in a temporary file.

    Args:
        recording: The video.
        sampling: The times at which to take frames.
        sizes: Every size that `open_images` will be called with.
        spool_file: An empty binary file, which must stay open while frames are read.

    Attributes:
        times: The time of each frame, in seconds.
        time_edges: The `frame_count + 1` boundaries of the intervals that the frames represent.

    Raises:
        InputError: If the recording is shorter than one clip of `sampling`.
    """

    def __init__(
        self,
        recording: Recording,
        sampling: Sampling,
        sizes: Sequence[FrameSize],
        spool_file: IO[bytes],
    ) -> None:
        self._spool = _FrameSpool(spool_file, sizes)
        clip_starts, frames_per_clip = _plan_clips(recording.duration, sampling)
        clip_offsets = self._decode_clips(recording, clip_starts, sampling.step, frames_per_clip)
        if not clip_offsets:
            raise InputError(
                f"{recording.path} is shorter than the clips that the model was trained on."
            )
        self._offsets = [offset for offsets in clip_offsets for offset in offsets]

        clip_lengths = [len(offsets) for offsets in clip_offsets]
        clip_edges = [*clip_starts[: len(clip_lengths)], recording.duration]
        times, interval_starts = [], []
        for (start, end), length in zip(pairwise(clip_edges), clip_lengths, strict=True):
            times.append(start + sampling.step * np.arange(length))
            interval_starts.append(np.linspace(start, end, length, endpoint=False))
        self.times: FloatArray = np.concatenate(times)
        self.time_edges: FloatArray = np.concatenate([*interval_starts, [recording.duration]])

        all_rows = slice(0, len(self.times))
        self.layout = FrameLayout(
            frame_ids=[f"{CASE_NAME}/{time:09.2f}".removesuffix(".00") for time in self.times],
            case_names=[CASE_NAME],
            case_slices=[all_rows],
            video_slices=[all_rows],
            segment_slices=[slice(*bounds) for bounds in pairwise([0, *accumulate(clip_lengths)])],
        )

    def open_images(self, size: FrameSize) -> ImageReader:
        """Return the decoded frames at `size`."""
        return _SpoolReader(self._spool, self._offsets, ResizeSpec.from_size(size))

    def _decode_clips(
        self, recording: Recording, clip_starts: Sequence[float], step: float, frames_per_clip: int
    ) -> list[list[int]]:
        """Return the spool offsets of each clip's frames, without clips that have no frame."""
        with track_progress("Decoding", len(clip_starts) * frames_per_clip) as advance:

            def store_frame(image: RgbImage) -> int:
                advance(1)
                return self._spool.append(image)

            def decode_clip(start: float) -> list[int]:
                samples = sample_frames(recording.spans, start, step, frames_per_clip, store_frame)
                return [sample.value for sample in samples]

            return [offsets for offsets in map_in_order(decode_clip, clip_starts) if offsets]


def _plan_clips(duration: float, sampling: Sampling) -> tuple[list[float], int]:
    """Return the start time of each clip, and the frame count of one clip."""
    frame_count = math.ceil(duration / sampling.step)
    period = duration
    if sampling.clips:
        clip_frame_count, clip_period = sampling.clips
        # Adjacent clips are continuous video, and form one segment.
        if clip_period > (clip_frame_count + 0.5) * sampling.step:
            frame_count = clip_frame_count
            period = min(clip_period, duration)
    last_start = duration - (frame_count - 1) * sampling.step
    return np.arange(0, last_start, period).tolist(), frame_count


class _FrameSpool:
    """A thread-safe file of records, each of which holds one frame at every size."""

    def __init__(self, file: IO[bytes], sizes: Sequence[FrameSize]) -> None:
        self._file = file
        self._lock = threading.Lock()
        self._specs = list(dict.fromkeys(map(ResizeSpec.from_size, sizes)))

    def append(self, image: RgbImage) -> int:
        record = b"".join(resize_image(image, spec).tobytes() for spec in self._specs)
        with self._lock:
            record_offset = self._file.seek(0, os.SEEK_END)
            self._file.write(record)
        return record_offset

    def read(self, record_offset: int, spec: ResizeSpec) -> RgbImage:
        preceding_specs = self._specs[: self._specs.index(spec)]
        with self._lock:
            self._file.seek(record_offset + sum(other.byte_count for other in preceding_specs))
            content = self._file.read(spec.byte_count)
        return np.frombuffer(content, np.uint8).reshape(spec.shape)


@dataclass(frozen=True)
class _SpoolReader:
    spool: _FrameSpool
    offsets: Sequence[int]
    spec: ResizeSpec

    @property
    def checksums(self) -> list[str]:
        return [hashlib.sha256(self[row].data).hexdigest() for row in range(len(self.offsets))]

    def __getitem__(self, row: int) -> RgbImage:
        return self.spool.read(self.offsets[row], self.spec)
