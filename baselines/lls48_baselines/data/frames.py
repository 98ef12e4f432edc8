"""The sequences of frames that stages and predictors read."""

__lazy_modules__ = ["lls48_baselines.data.augmentation.opencv"]

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from lls48.data.dataset import Dataset
from lls48.frames.resize import FrameSize, ResizeSpec
from lls48.utils.hashing import hash_text
from lls48_baselines.data.augmentation.opencv import augment_image
from lls48_baselines.data.augmentation.parameters import (
    SAMPLERS,
    Augmentation,
    AugmentationParameters,
)
from lls48_baselines.data.frame_source import (
    CaseFrameSource,
    DatasetFrameSource,
    FrameSource,
    ImageReader,
)
from lls48_baselines.data.labels import FrameLabels
from lls48_baselines.types import IndexArray


class FrameSequence:
    """Unlabeled frames in order of case, video and time, at one image size.

    Args:
        source: A dataset, or any other `FrameSource`.
        size: The image size. With None, only the frames' ids and grouping are available.
        window_length: The number of frames in one model input: a frame and its predecessors.

    Attributes:
        frame_ids: The id of each row.
        case_names: The name of each of `case_slices`.
        case_slices: The rows of each case.
        video_slices: The rows of each video.
        segment_slices: The rows of each run of frames without a gap in time.
    """

    def __init__(
        self, source: Dataset | FrameSource, size: FrameSize | None, window_length: int = 1
    ) -> None:
        self._source = DatasetFrameSource(source) if isinstance(source, Dataset) else source
        self._reader: ImageReader | None = None
        self.size = size
        self.window_length = window_length
        layout = self._source.layout
        self.frame_ids = layout.frame_ids
        self.case_names = layout.case_names
        self.case_slices = layout.case_slices
        self.video_slices = layout.video_slices
        self.segment_slices = layout.segment_slices

    def __len__(self) -> int:
        return len(self.frame_ids)

    @cached_property
    def resize_spec(self) -> ResizeSpec:
        """The height and width of the images."""
        return ResizeSpec.from_size(self._require_size())

    @cached_property
    def fingerprint(self) -> str:
        """The hash of the images (or, without a size, the ids) and of their grouping.

        The hashed text is a stored format: changing it invalidates every stage of every run.
        """
        content = list(self.open_images().checksums) if self.size else self.frame_ids
        groups = (self.case_slices, self.video_slices, self.segment_slices)
        grouping = ", ".join(map(_format_slices, groups))
        return hash_text(f"({content}, ({self.size}, {self.window_length}, {grouping}))")

    def with_size(self, size: FrameSize) -> "FrameSequence":
        """Return the same frames at another image size."""
        return self if size == self.size else FrameSequence(self._source, size, self.window_length)

    def split_by_case(self) -> list["FrameSequence"]:
        """Return one sequence for each case."""
        return [
            FrameSequence(CaseFrameSource(self._source, case_index), self.size, self.window_length)
            for case_index in range(len(self.case_slices))
        ]

    def prepare(self) -> None:
        """Decode any uncached images now, so that data loader threads only read them."""
        self.open_images()

    def open_images(self) -> ImageReader:
        """Return the unaugmented images by row."""
        if self._reader is None:
            self._reader = self._source.open_images(self._require_size())
        return self._reader

    def load_images(
        self,
        rows: IndexArray | Sequence[int],
        rng: np.random.Generator | None = None,
        augmentation: Augmentation = "curconmix",
    ) -> Tensor:
        """Load a batch of images on the CPU.

        Args:
            rows: The frames to load.
            rng: The source of random augmentations. With None, images are not augmented.
            augmentation: The augmentation policy.

        Returns:
            uint8 RGB images of shape `[row_count, height, width, 3]`, or
            `[row_count, window_length, height, width, 3]` if `window_length > 1`. A window ends at
            its row, and is padded with its segment's first frame.
        """
        indices = self._get_window_indices(rows) if self.window_length > 1 else np.asarray(rows)
        reader = self.open_images()
        images = [reader[index] for index in indices.ravel().tolist()]
        if rng:
            parameters = self.sample_augmentation(len(rows), rng, augmentation)
            images = list(map(augment_image, images, parameters))
        return torch.unflatten(torch.from_numpy(np.stack(images)), 0, indices.shape)

    def sample_augmentation(
        self, row_count: int, rng: np.random.Generator, augmentation: Augmentation
    ) -> list[AugmentationParameters]:
        """Return parameters for each frame of `row_count` windows, equal within a window."""
        sample_parameters = SAMPLERS[augmentation]
        parameters = []
        for _ in range(row_count):
            window_rng = rng
            if self.window_length > 1:
                window_rng = np.random.default_rng(rng.integers(2**63))
            sample = sample_parameters(self.resize_spec.height, self.resize_spec.width, window_rng)
            parameters += [sample] * self.window_length
        return parameters

    def _require_size(self) -> FrameSize:
        if self.size is None:
            raise RuntimeError("A method that reads images must override Method.get_frame_size.")
        return self.size

    def _get_window_indices(self, rows: IndexArray | Sequence[int]) -> IndexArray:
        indices = np.asarray(rows)[:, None] + np.arange(1 - self.window_length, 1)
        return np.asarray(indices.clip(min=self._segment_start_by_row[rows, None]))

    @cached_property
    def _segment_start_by_row(self) -> IndexArray:
        starts = [segment.start for segment in self.segment_slices]
        return np.repeat(starts, np.diff([*starts, len(self)]))


def _format_slices(slices: Sequence[slice]) -> str:
    return "[" + ", ".join(f"slice({rows.start}, {rows.stop}, None)" for rows in slices) + "]"


@dataclass(frozen=True)
class LabeledFrames:
    """Frames and their labels, row for row."""

    frames: FrameSequence
    labels: FrameLabels
