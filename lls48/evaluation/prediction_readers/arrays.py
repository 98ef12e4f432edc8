"""Read predictions that are saved as one NumPy array for each video."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lls48.datasets.parsing.frame_rates import FrameNumbers
from lls48.errors import FileFormatError
from lls48.evaluation.errors import PredictionMismatchError
from lls48.evaluation.prediction_readers.frame_sampling import (
    FrameSample,
    NumberedFile,
    sample_frames,
)
from lls48.evaluation.prediction_readers.request import ReadRequest
from lls48.evaluation.predictions import Predictions
from lls48.schema import LevelName
from lls48.tables.limits import TableLimits
from lls48.utils.text import format_count

ARRAY_SUFFIX = ".npy"


def read_arrays(request: ReadRequest, paths_by_video: Mapping[str, Path]) -> Predictions:
    """Read `[frame_count]` class indices or `[frame_count, num_classes]` scores for each video.

    An array has a row for each of the dataset's frames, except perhaps the last. For a dataset of
    whole videos, it can have another frame rate instead.
    """
    dataset = request.dataset
    arrays = {video: _load_array(path, request.limits) for video, path in paths_by_video.items()}
    row_shapes = {array.shape[1:] for array in arrays.values()}
    if len(row_shapes) > 1:
        raise FileFormatError(f"The arrays in {request.path} have different numbers of columns.")
    level = _infer_level(request, row_shapes.pop())

    samples = {}
    files_to_resample = {}
    for video, array in arrays.items():
        frame_ids = dataset.frame_ids[request.video_slices[video]]
        row_indices = np.arange(len(array))
        if len(frame_ids) - len(array) in (0, 1):
            samples[video] = FrameSample(frame_ids[: len(array)], row_indices)
        elif dataset.has_clips:
            raise PredictionMismatchError(
                f"{paths_by_video[video]} has {format_count(len(array), 'row')}, but {video} has "
                f"{format_count(len(frame_ids), 'frame')}."
            )
        else:
            files_to_resample[video] = NumberedFile(
                path=paths_by_video[video],
                frame_numbers=FrameNumbers(row_indices),
                stated_fps=request.conventions.fps,
            )
    samples |= sample_frames(request, files_to_resample)

    values = np.concatenate(
        [arrays[video][sample.row_indices] for video, sample in samples.items()]
    )
    if values.ndim == 1 and values.dtype.kind == "f" and (values % 1 == 0).all():
        values = values.astype(np.int64)
    return Predictions.from_levels(
        [frame_id for sample in samples.values() for frame_id in sample.frame_ids],
        {level: values},
        source=str(request.path),
        notes=tuple(request.notes),
    )


def _load_array(path: Path, limits: TableLimits) -> NDArray[Any]:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise FileFormatError(
            f"{path} is not a complete numeric NumPy array, and pickled objects are not "
            f"supported: {str(error)[:200]}"
        ) from None
    limits.check(path, cell_count=array.size)
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf" or not array.size:
        raise FileFormatError(
            f"{path} holds {array.dtype} of shape {list(array.shape)}. Save class indices of "
            "shape [frame_count], or scores of shape [frame_count, num_classes]."
        )
    return np.array(array)


def _infer_level(request: ReadRequest, row_shape: tuple[int, ...]) -> LevelName:
    """Return the only level whose predictions can have rows of `row_shape`."""
    vocabulary = request.dataset.vocabulary
    class_counts = {level: len(vocabulary.names(level)) for level in vocabulary.levels}
    if row_shape:
        content = f"{row_shape[0]} scores per frame"
        levels = [level for level, count in class_counts.items() if count == row_shape[0]]
    else:
        content = "class indices"
        levels = [level for level in vocabulary.levels if not vocabulary.is_multi_label(level)]
    if len(levels) != 1:
        count_list = ", ".join(format_count(count, level) for level, count in class_counts.items())
        raise PredictionMismatchError(
            f"{request.path} has {content}, which fit {'several levels' if levels else 'no level'} "
            f"of {request.dataset.name}: it has {count_list}. Save scores of shape "
            "[frame_count, num_classes], or provide a table.",
            hint="`lls48 template` writes an empty table.",
        )
    return levels[0]
