"""Recognize a training video by exact image checksums, for folds that have no frame hashes."""

from collections import Counter
from itertools import chain

from lls48_baselines.data.frames import FrameSequence

MAX_BLANK_FRAME_STD = 2
"""A frame is blank if no color channel has a larger standard deviation."""


class ChecksumIndex:
    """The image checksums of each case of `frames`."""

    def __init__(self, frames: FrameSequence) -> None:
        self._frames = frames
        checksums = frames.open_images().checksums if frames.size else []
        self._row_by_checksum = {checksum: row for row, checksum in enumerate(checksums)}
        self._checksums_by_case = {
            case: set(checksums[rows])
            for case, rows in zip(frames.case_names, frames.case_slices, strict=True)
        }
        self._case_counts = Counter(chain.from_iterable(self._checksums_by_case.values()))

    def contains_video(self, case: str, video_checksums: set[str]) -> bool:
        """Return whether `case` has most of a video's sampled frames, or one distinctive frame."""
        shared_checksums = video_checksums & self._checksums_by_case[case]
        has_majority = 2 * len(shared_checksums) > len(video_checksums)
        return has_majority or any(map(self._is_distinctive, shared_checksums))

    def _is_distinctive(self, checksum: str) -> bool:
        """Blank frames and title cards recur in many videos, so they identify none."""
        if self._case_counts[checksum] > 1:
            return False
        image = self._frames.open_images()[self._row_by_checksum[checksum]]
        return bool(image.std((0, 1)).max() > MAX_BLANK_FRAME_STD)
