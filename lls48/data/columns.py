"""Build the Arrow table of a `Dataset`, and convert its label columns."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lls48.errors import FileFormatError
from lls48.schema import LevelName
from lls48.utils.text import format_truncated_list, get_natural_sort_key

MISSING_LABEL = -1
"""The value of a missing label in the arrays of `Dataset.labels`."""

FRAME_SCHEMA = pa.schema(
    [(name, pa.string()) for name in ("frame_id", "image", "case", "video", "segment")]
    + [("time", pa.float64())]
)

_TIME_ADVICE = "Times are in seconds from the start of the video, not of the clip."


def build_frame_table(
    source: Path, columns: Mapping[str, Sequence[Any]], labels: Mapping[LevelName, pa.Array]
) -> pa.Table:
    """Validate a reader's columns, and sort them by case, video and time.

    Args:
        source: The label file, for error messages.
        columns: The values of each column of `FRAME_SCHEMA`, in any row order.
        labels: The label column of each level, in the same row order.

    Raises:
        FileFormatError: If a frame identifier is repeated, a video is in two cases, two frames
            of a video have the same time, or two segments of a video overlap.
    """
    table = pa.table({name: columns[name] for name in FRAME_SCHEMA.names}, FRAME_SCHEMA)
    for level, column in labels.items():
        table = table.append_column(level, column)
    _check_unique_frame_ids(source, table)

    cases_by_video = _map_videos_to_cases(source, columns["video"], columns["case"])
    sorted_videos = sorted(
        cases_by_video,
        key=lambda video: (
            get_natural_sort_key(cases_by_video[video]),
            get_natural_sort_key(video),
        ),
    )
    video_ranks = pc.index_in(table["video"], pa.array(sorted_videos, pa.string())).to_numpy()
    row_order = np.lexsort((table["time"].to_numpy(), video_ranks))
    table = table.take(row_order).combine_chunks()
    _check_unique_times(source, table, video_ranks[row_order])
    _check_contiguous_segments(source, table)
    return table


def _check_unique_frame_ids(source: Path, table: pa.Table) -> None:
    value_counts = pc.value_counts(pc.utf8_lower(table["frame_id"]))
    if len(value_counts) < len(table):
        is_duplicate = pc.greater(value_counts.field("counts"), 1)
        duplicates = value_counts.field("values").filter(is_duplicate).to_pylist()
        raise FileFormatError(
            f"{source} lists a frame more than once: {format_truncated_list(duplicates)}. "
            "Keep one row for each frame."
        )


def _map_videos_to_cases(
    source: Path, videos: Sequence[str], cases: Sequence[str]
) -> dict[str, str]:
    cases_by_video: dict[str, str] = {}
    for video, case in zip(videos, cases, strict=True):
        if cases_by_video.setdefault(video, case) != case:
            raise FileFormatError(
                f"{source} assigns video {video} to two cases, {cases_by_video[video]} and {case}. "
                "Video names must be unique across cases."
            )
    return cases_by_video


def _check_unique_times(source: Path, table: pa.Table, video_ranks: NDArray[np.int32]) -> None:
    is_duplicate = (np.diff(video_ranks) == 0) & (np.diff(table["time"].to_numpy()) == 0)
    if is_duplicate.any():
        row = int(is_duplicate.argmax())
        first_id, second_id = table["frame_id"][row : row + 2].to_pylist()
        raise FileFormatError(
            f"{source} gives {first_id} and {second_id} the same time. {_TIME_ADVICE}"
        )


def _check_contiguous_segments(source: Path, table: pa.Table) -> None:
    keys = zip(table["video"].to_pylist(), table["segment"].to_pylist(), strict=True)
    range_counts = Counter(key for key, _ in groupby(keys))
    for (video, segment), range_count in range_counts.items():
        if range_count > 1:
            raise FileFormatError(
                f"{source}: {segment} overlaps another segment of {video}. {_TIME_ADVICE}"
            )


def build_label_array(column: pa.Array, num_classes: int) -> NDArray[np.signedinteger[Any]]:
    """Convert a label column to NumPy, with `MISSING_LABEL` for null.

    Returns:
        int64 class indices of shape `[frame_count]` or, for a multi-label column, int8 multi-hot
        labels of shape `[frame_count, num_classes]`.
    """
    if not pa.types.is_list(column.type):
        return np.array(column.fill_null(MISSING_LABEL), np.int64)
    multi_hot = np.zeros((len(column), num_classes), np.int8)
    multi_hot[pc.list_parent_indices(column).to_numpy(), column.flatten().to_numpy()] = 1
    multi_hot[column.is_null().to_numpy(zero_copy_only=False)] = MISSING_LABEL
    return multi_hot


def build_single_label_column(class_indices: Sequence[int | None]) -> pa.Array:
    """Build a label column from each frame's class index, or None for a missing label."""
    return pa.array(class_indices, pa.int16())


def build_multi_label_column(class_indices: Sequence[Iterable[int] | None]) -> pa.Array:
    """Build a label column from each frame's class indices, or None for a missing label."""
    rows = [None if indices is None else sorted(set(indices)) for indices in class_indices]
    return pa.array(rows, pa.list_(pa.int16()))


def build_column_from_multi_hot(multi_hot: NDArray[np.bool_]) -> pa.Array:
    """Build a multi-label column from a `[frame_count, num_classes]` array."""
    offsets = np.concatenate([[0], multi_hot.sum(axis=1).cumsum()]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, np.nonzero(multi_hot)[1].astype(np.int16))
