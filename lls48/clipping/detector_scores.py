"""Read the scores of an external out-of-body detector."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lls48.errors import FileFormatError
from lls48.metrics.types import BoolArray, FloatArray
from lls48.tables import Cells, TableFile, find_time_column, open_table, read_seconds
from lls48.tables.header import find_similar_column
from lls48.utils.text import format_count, format_truncated_list
from lls48.video.recording import Recording

logger = logging.getLogger(__name__)

SCORE_THRESHOLD = 0.5
# The last row's time may differ from the end of the video by the larger of these tolerances.
END_TOLERANCE_SECONDS = 2
END_TOLERANCE_FRACTION = 0.02
MIN_ROWS_TO_INFER_UNIT = 10
_UNIT_ADVICE = "Name the column after its unit: 'time (s)', 'time (ms)', 'time (min)' or 'frame'."


def read_flagged_times(path: Path, recordings: Sequence[Recording]) -> dict[Path, FloatArray]:
    """Read the times at which each recording's score reaches `SCORE_THRESHOLD`.

    Args:
        path: A table of `score`, `time` or `frame`, and `video` if there are several recordings.
        recordings: The recordings to look up, by file name, stem or path.

    Returns:
        Seconds from the start, by the path of each recording that has at least one row.

    Raises:
        FileFormatError: If the table is malformed, or its times do not fit a recording's duration.
    """
    table_file = open_table(path, ["score"])
    has_frame_column = "frame" in table_file.columns
    time_column = find_time_column(table_file, has_alternative=has_frame_column)
    uses_frame_indices = time_column is None and has_frame_column
    position_column = "frame" if uses_frame_indices else time_column or "time"
    _check_video_column(table_file, recordings)
    video_columns = ["video"] if "video" in table_file.columns else []
    cells = table_file.read([position_column, "score", *video_columns])
    if uses_frame_indices:
        positions = cells.read_numbers([position_column])[:, 0]
    else:
        positions = read_seconds(cells, position_column)
    cells.raise_if_any(positions[:, None] < -END_TOLERANCE_SECONDS, [position_column], "negative")
    scores = cells.read_numbers(["score"])
    cells.raise_if_any((scores < 0) | (scores > 1), ["score"], "not from 0 to 1")

    flagged_times = {}
    for recording, row_mask in _match_rows(cells, recordings).items():
        positions_per_second = recording.frame_rate if uses_frame_indices else 1
        times = positions[row_mask].astype(np.float64) / positions_per_second
        _check_time_range(path, position_column, times, recording)
        flagged_times[recording.path] = times[scores[row_mask, 0] >= SCORE_THRESHOLD]
    return flagged_times


def _check_video_column(table_file: TableFile, recordings: Sequence[Recording]) -> None:
    if "video" in table_file.columns:
        return
    synonyms = ("file", "filename", "case")
    if similar_column := find_similar_column("video", table_file.columns, synonyms):
        raise FileFormatError(
            f"{table_file.path} has the column {similar_column!r} but no column video. Rename it "
            "to video if it names each row's recording. Otherwise remove it."
        )
    if len(recordings) > 1:
        raise FileFormatError(
            f"{table_file.path} has no column video, which must name each row's recording when "
            f"there are {len(recordings)} recordings."
        )


def _match_rows(cells: Cells, recordings: Sequence[Recording]) -> dict[Recording, BoolArray]:
    """Return a row mask for each recording that the table names."""
    if "video" not in cells.table.column_names:
        return {recordings[0]: np.ones(len(cells), bool)}
    row_names = np.char.lower(cells.read_strings("video"))
    cells.raise_if_any(row_names[:, None] == "", ["video"], "empty")
    row_masks: dict[Recording, BoolArray] = {}
    unmatched_names = []
    for name in np.unique(row_names).tolist():
        matches = [recording for recording in recordings if name in _list_names(recording.path)]
        if len(matches) > 1:
            paths = format_truncated_list([recording.path for recording in matches])
            raise FileFormatError(
                f"{cells.path}: the video name {name!r} matches {paths}. Write paths instead."
            )
        if matches:
            row_masks[matches[0]] = row_masks.get(matches[0], False) | (row_names == name)
        else:
            unmatched_names.append(name)
    if unmatched_names:
        logger.warning(
            "%s: skipped %s of videos that are not among the inputs: %s.",
            cells.path,
            format_count(int(np.isin(row_names, unmatched_names).sum()), "row"),
            format_truncated_list(unmatched_names),
        )
    return row_masks


def _list_names(video_path: Path) -> list[str]:
    """Return the lowercase names by which the `video` column may refer to `video_path`."""
    return [name.lower() for name in (video_path.name, video_path.stem, str(video_path))]


def _check_time_range(path: Path, column: str, times: FloatArray, recording: Recording) -> None:
    """Compare the last time with the recording's duration, which reveals a wrong unit."""
    last_time = float(times.max())
    duration = recording.duration
    tolerance = max(END_TOLERANCE_SECONDS, END_TOLERANCE_FRACTION * duration)
    summary = (
        f"{path}: column {column} ends at {last_time:,.1f} seconds, but {recording.path} "
        f"lasts {duration:,.1f}."
    )
    if last_time > duration + tolerance:
        raise FileFormatError(f"{summary} Check that the scores are for this video. {_UNIT_ADVICE}")
    if last_time >= duration / 2:
        return
    if len(times) >= MIN_ROWS_TO_INFER_UNIT:
        likely_unit = "seconds" if column == "frame" else "minutes"
        scale = recording.frame_rate if column == "frame" else 60
        scaled_interval = scale * np.ptp(times) / (len(times) - 1)
        if abs(scale * last_time - duration) <= tolerance + scaled_interval:
            raise FileFormatError(
                f"{summary} Read as {likely_unit}, it would span the video. {_UNIT_ADVICE}"
            )
    logger.warning("%s The detector's scores do not screen the rest.", summary)
