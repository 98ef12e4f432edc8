"""The origin of a sequence's frames: a dataset, a video file, or a range of another source."""

__lazy_modules__ = ["lls48.frames.cache", "lls48.frames.image_io"]

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from lls48.data.dataset import Dataset
from lls48.frames.cache import prepare_frames
from lls48.frames.image_io import RgbImage
from lls48.frames.resize import FrameSize, ResizeSpec


@dataclass(frozen=True, kw_only=True)
class FrameLayout:
    """The identity and grouping of frames in order of case, video and time.

    Attributes:
        frame_ids: The id of each row.
        case_names: The name of each of `case_slices`.
        case_slices: The rows of each case.
        video_slices: The rows of each video.
        segment_slices: The rows of each run of frames without a gap in time.
    """

    frame_ids: list[str]
    case_names: list[str]
    case_slices: list[slice]
    video_slices: list[slice]
    segment_slices: list[slice]


class ImageReader(Protocol):
    """Thread-safe random access to a source's images at one size."""

    @property
    def checksums(self) -> Sequence[str]:
        """The checksum of each row's content."""

    def __getitem__(self, row: int, /) -> RgbImage:
        """Return a read-only uint8 `[height, width, 3]` image."""


class FrameSource(Protocol):
    """Frames that a `FrameSequence` can read."""

    @property
    def layout(self) -> FrameLayout: ...

    def open_images(self, size: FrameSize) -> ImageReader:
        """Return the images resized to `size`, after any decoding that they need."""


class DatasetFrameSource:
    """A dataset's frames, read through the frame cache on disk."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._readers: dict[FrameSize, ImageReader] = {}
        self.layout = FrameLayout(
            frame_ids=dataset.frame_ids,
            case_names=dataset.cases,
            case_slices=dataset.get_group_slices("case"),
            video_slices=dataset.get_group_slices("video"),
            segment_slices=dataset.get_group_slices("segment"),
        )

    def open_images(self, size: FrameSize) -> ImageReader:
        """Return the cached images at `size`, after decoding those that the cache lacks."""
        if size not in self._readers:
            (reader,) = prepare_frames(self._dataset.images, [ResizeSpec.from_size(size)])
            self._readers[size] = reader
        return self._readers[size]


class CaseFrameSource:
    """One case of another source. It shares that source's readers, which are slow to open."""

    def __init__(self, parent: FrameSource, case_index: int) -> None:
        self._parent = parent
        self._rows = parent.layout.case_slices[case_index]
        self.layout = FrameLayout(
            frame_ids=parent.layout.frame_ids[self._rows],
            case_names=[parent.layout.case_names[case_index]],
            case_slices=self._select_slices(parent.layout.case_slices),
            video_slices=self._select_slices(parent.layout.video_slices),
            segment_slices=self._select_slices(parent.layout.segment_slices),
        )

    def open_images(self, size: FrameSize) -> ImageReader:
        """Return the parent's images of this case."""
        return _RowRangeReader(self._parent.open_images(size), self._rows)

    def _select_slices(self, parent_slices: Sequence[slice]) -> list[slice]:
        offset = self._rows.start
        return [
            slice(rows.start - offset, rows.stop - offset)
            for rows in parent_slices
            if offset <= rows.start < self._rows.stop
        ]


@dataclass(frozen=True)
class _RowRangeReader:
    parent: ImageReader
    rows: slice

    @property
    def checksums(self) -> Sequence[str]:
        return self.parent.checksums[self.rows]

    def __getitem__(self, row: int) -> RgbImage:
        return self.parent[self.rows.start + row]
