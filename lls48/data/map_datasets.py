"""Map-style datasets for a PyTorch `DataLoader`. They return NumPy arrays, and need no torch."""

from typing import Any

import numpy as np

from lls48.data.dataset import Dataset
from lls48.errors import ConfigurationError
from lls48.frames.cache import CachedFrames, prepare_frames
from lls48.frames.resize import FrameSize, ResizeFilter, ResizeSpec

Sample = dict[str, Any]


class FrameDataset:
    """A map-style dataset of resized frames. Creating it adds missing frames to the frame cache.

    A sample is a dictionary with `frame_id`, `image` (uint8 RGB, `[3, height, width]`) and one
    entry for each level: an int64 class index or, for a multi-label level, float32 multi-hot labels
    of shape `[num_classes]`. A missing label is -1.

    Args:
        dataset: The frames and their labels.
        size: The side of a square, `"HxW"` or `(height, width)`, in pixels.
        filter: The interpolation filter, `bilinear` or `area`.

    Raises:
        InputError: If `size` or `filter` is invalid, or an image is missing or corrupt.
    """

    def __init__(
        self, dataset: Dataset, size: FrameSize = 224, filter: ResizeFilter = "bilinear"
    ) -> None:
        self._images = dataset.images
        self._resize_spec = ResizeSpec.from_size(size, filter)
        self._labels = {level: dataset.labels(level) for level in dataset.vocabulary.levels}
        self._frames = self._open_frames()

    def __len__(self) -> int:
        return len(self._images)

    def __getitem__(self, row: int) -> Sample:
        sample: Sample = {
            "frame_id": self._images.frame_ids[row],
            "image": self._frames[row].transpose(2, 0, 1).copy(),
        }
        for level, labels in self._labels.items():
            sample[level] = labels[row].astype(np.float32 if labels.ndim == 2 else np.int64)
        return sample

    def __getstate__(self) -> dict[str, Any]:
        """Omit the pixels: a spawned worker memory-maps the cache instead of receiving a copy."""
        return {name: value for name, value in vars(self).items() if name != "_frames"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._frames = self._open_frames()

    def _open_frames(self) -> CachedFrames:
        return prepare_frames(self._images, [self._resize_spec])[0]


class ClipDataset:
    """A map-style dataset of `length` consecutive frames within one segment.

    A sample has the keys of a `FrameDataset` sample, each with a leading time axis. Every frame is
    in a sample: the last window of a segment may overlap the previous one, and a segment that is
    shorter than `length` repeats its final frame.

    Args:
        dataset: The frames and their labels.
        size: The side of a square, `"HxW"` or `(height, width)`, in pixels.
        filter: The interpolation filter, `bilinear` or `area`.
        length: The number of frames in a sample. The default is the length of an LLS48 clip.

    Raises:
        InputError: If an argument is invalid, or an image is missing or corrupt.
    """

    def __init__(
        self,
        dataset: Dataset,
        size: FrameSize = 224,
        filter: ResizeFilter = "bilinear",
        length: int = 5,
    ) -> None:
        if length < 1:
            raise ConfigurationError(f"length must be at least 1, but is {length}.")
        self._frames = FrameDataset(dataset, size, filter)
        self._window_rows: list[list[int]] = []
        for segment in dataset.get_group_slices("segment"):
            last_start = max(segment.start, segment.stop - length)
            for start in range(segment.start, segment.stop, length):
                rows = min(start, last_start) + np.arange(length)
                self._window_rows.append(np.minimum(rows, segment.stop - 1).tolist())

    def __len__(self) -> int:
        return len(self._window_rows)

    def __getitem__(self, index: int) -> Sample:
        frames = [self._frames[row] for row in self._window_rows[index]]
        values_by_key = {key: [frame[key] for frame in frames] for key in frames[0]}
        return {
            key: values if key == "frame_id" else np.stack(values)
            for key, values in values_by_key.items()
        }
