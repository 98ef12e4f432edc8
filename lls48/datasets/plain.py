"""The reader of the plain layout, which stores any `Dataset`, including a user's own.

Format:
    `dataset.json` is a `schema.DatasetCard`: the name, vocabulary and splits. `frames.csv`,
    `frames.parquet` or `frames.xlsx` has one row for each frame, with a column for each level and
    these columns:

    - `image`: the path below `images/`. Without it, the dataset can be scored but not trained on.
    - `frame_id`: a unique name. Defaults to `image` without its extension.
    - `case`: the operation, which is the unit of splitting. Defaults to `video`.
    - `video`: one camera's recording. Defaults to `case`.
    - `segment`: a continuous sequence of frames. Defaults to `video`.
    - `time`: seconds from the start of the video. Defaults to 1 fps in the order of `frame_id`.

    Optional files are `checksums.json` (`schema.Checksums`), the review app's `clips/` and
    `flags.csv`, and a review release's `raters.csv` and `changes.csv`.

Classes:
    Any of phases, steps, tasks and triplets, as `dataset.json` defines them. A label is a class
    index or name, and several are joined by `|`. An empty cell or -1 is a missing label, and `none`
    is a frame with no class.

Citation:
    The `citation` and `licence` keys of `dataset.json`. A converted copy keeps its publisher's.
"""

import logging
import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa

from lls48.data.columns import build_frame_table
from lls48.data.dataset import Dataset
from lls48.datasets.parsing.class_lookup import read_labels
from lls48.datasets.reader import DatasetReader
from lls48.errors import FileFormatError
from lls48.schema import DatasetCard, LevelName, Vocabulary
from lls48.schema.base import is_safe_relative_path
from lls48.tables import Cells, TableFile, find_time_column, open_table, read_seconds
from lls48.tables.delimited import read_text
from lls48.tables.header import find_similar_column
from lls48.tables.reader import find_table
from lls48.utils.serialization import read_record
from lls48.utils.text import get_natural_sort_key

logger = logging.getLogger(__name__)

CARD_FILE = "dataset.json"
FRAME_TABLE_FILES = ("frames.csv", "frames.parquet", "frames.xlsx")
MANIFEST_FILE = "checksums.json"
IMAGE_DIRECTORY = "images"
CLIP_DIRECTORY = "clips"
PRIVACY_FLAGS_FILE = "flags.csv"
RATERS_FILE = "raters.csv"
CHANGES_FILE = "changes.csv"

_UNOFFICIAL_REASON = "the labels are not in a publisher's own files"
_IDENTIFIER_COLUMNS = ("frame_id", "image", "case", "video", "segment")
_FRAME_NUMBER_COLUMN = re.compile(r"frame(_?(idx|index|no|nr|num|number))?")


def read_dataset(root: Path) -> Dataset:
    """Read a dataset in the plain layout.

    Raises:
        InputError: If `dataset.json` or the frame table is malformed, a column appears to be
            misnamed, or the two files spell a case differently.
    """
    card = read_record(root / CARD_FILE, DatasetCard)
    table_file = _open_frame_table(root)
    time_column = find_time_column(table_file)
    frame_number_column = None
    if not time_column:
        frame_number_column = next(filter(_FRAME_NUMBER_COLUMN.fullmatch, table_file.columns), None)
    levels = card.vocabulary.levels
    known_columns = (*_IDENTIFIER_COLUMNS, time_column, frame_number_column, *levels)
    cells = table_file.read([name for name in known_columns if name and name in table_file.columns])

    labels = {level: _read_level(table_file, cells, card.vocabulary, level) for level in levels}
    frame_columns = _build_frame_columns(cells, time_column)
    if frame_number_column and _has_values(cells, frame_number_column):
        _check_frame_order(cells, frame_number_column, frame_columns)
    table = build_frame_table(table_file.path, frame_columns, labels)
    dataset = Dataset(card, table, root, IMAGE_DIRECTORY, _UNOFFICIAL_REASON)
    _check_case_spelling(dataset)
    return dataset


def get_clip_path(segment: str) -> str:
    """Return the path of a segment's playable MP4 file, relative to the dataset directory."""
    return f"{CLIP_DIRECTORY}/{segment}.mp4"


def read_privacy_flags(root: Path) -> dict[str, str]:
    """Read `flags.csv`, which lists the segments that may be blank or out of body.

    Returns:
        The reasons for each flagged segment, joined into one string. The result is empty if the
        file is missing or has no data rows.
    """
    path = root / PRIVACY_FLAGS_FILE
    if not path.exists() or len(read_text(path).strip().splitlines()) < 2:
        return {}
    cells = open_table(path, ["segment"]).read(["segment", "reason"])
    rows = zip(cells.read_strings("segment"), cells.read_strings("reason"), strict=True)
    reasons_by_segment: dict[str, list[str]] = {}
    for segment, reason in rows:
        reasons_by_segment.setdefault(segment, []).append(reason)
    return {
        segment: ", and ".join(filter(None, reasons))
        for segment, reasons in reasons_by_segment.items()
    }


def _open_frame_table(root: Path) -> TableFile:
    path = find_table(root, FRAME_TABLE_FILES)
    if path is None:
        raise FileFormatError(
            f"{root} must contain exactly one frame table: {' or '.join(FRAME_TABLE_FILES)}."
        )
    table_file = open_table(path, ["frame_id", "image"])
    _check_misnamed_columns(table_file)
    if "case" not in table_file.columns and "video" not in table_file.columns:
        raise FileFormatError(
            f"{path} has no column case. Add it, with the name of each frame's operation."
        )
    return table_file


def _check_misnamed_columns(table_file: TableFile) -> None:
    """Check that the default of a missing column does not silently replace a misnamed one."""
    other_columns = [name for name in table_file.columns if name not in _IDENTIFIER_COLUMNS]
    for name in ("case", "video", "segment"):
        if name in table_file.columns:
            continue
        if similar_column := find_similar_column(name, other_columns):
            raise FileFormatError(
                f"{table_file.path} has the column {similar_column!r} but no column {name}. "
                f"Rename it to {name} or, if it has another meaning, add an empty column {name}."
            )
    if "image" in table_file.columns:
        return
    if similar_column := find_similar_column("image", other_columns):
        logger.warning(
            "%s has no column image. Rename %r if it contains the image paths.",
            table_file.path,
            similar_column,
        )


def _read_level(
    table_file: TableFile, cells: Cells, vocabulary: Vocabulary, level: LevelName
) -> pa.Array:
    if level not in table_file.columns:
        similar_column = find_similar_column(level, table_file.columns)
        correction = f"Rename {similar_column!r}" if similar_column else "Add it"
        raise FileFormatError(
            f"{table_file.path} has no column {level}. {correction}, with empty cells for "
            f"unlabeled frames, or remove the level from {CARD_FILE}."
        )
    return read_labels(cells, vocabulary, level)


def _build_frame_columns(cells: Cells, time_column: str | None) -> dict[str, list[Any]]:
    """Read the identifier and time columns. A missing or empty column gets its default."""
    image_paths = _read_image_paths(cells)
    frame_ids = _read_frame_ids(cells, image_paths)
    case_column = (
        "case" if _has_values(cells, "case") or not _has_column(cells, "video") else "video"
    )
    cases = _read_identifiers(cells, case_column)
    videos = _read_identifiers(cells, "video") if _has_values(cells, "video") else cases
    if time_column and _has_values(cells, time_column):
        times = read_seconds(cells, time_column).tolist()
    else:
        times = _compute_default_times(videos, frame_ids)
    segments = _read_identifiers(cells, "segment") if _has_values(cells, "segment") else videos
    return {
        "frame_id": frame_ids,
        "image": [path or None for path in image_paths],
        "case": cases,
        "video": videos,
        "segment": segments,
        "time": times,
    }


def _has_column(cells: Cells, column: str) -> bool:
    return column in cells.table.column_names


def _has_values(cells: Cells, column: str) -> bool:
    """Return whether `column` exists and has a non-empty cell."""
    if not _has_column(cells, column):
        return False
    # The first row usually decides, which saves converting the whole column.
    first_row = replace(cells, table=cells.table.slice(0, 1))
    return any(first_row.read_strings(column)) or any(cells.read_strings(column))


def _read_identifiers(cells: Cells, column: str) -> list[str]:
    """Read non-empty names. Those that differ only in letter case get the first spelling."""
    names = cells.read_strings(column)
    is_empty = np.array([not name for name in names])
    cells.raise_if_any(is_empty[:, None], [column], "empty")
    first_spellings: dict[str, str] = {}
    return [first_spellings.setdefault(name.casefold(), name) for name in names]


def _read_image_paths(cells: Cells) -> list[str]:
    """Read POSIX paths. A frame without an image has an empty string."""
    if not _has_column(cells, "image"):
        return [""] * len(cells)
    paths = [path.replace("\\", "/") for path in cells.read_strings("image")]
    is_unsafe = np.array([bool(path) and not is_safe_relative_path(path) for path in paths])
    cells.raise_if_any(
        is_unsafe[:, None], ["image"], f"not a relative path inside {IMAGE_DIRECTORY}/"
    )
    return paths


def _read_frame_ids(cells: Cells, image_paths: list[str]) -> list[str]:
    has_all_images = all(image_paths)
    if _has_values(cells, "frame_id") or (_has_column(cells, "frame_id") and not has_all_images):
        return _read_identifiers(cells, "frame_id")
    if not has_all_images:
        is_empty = np.array(image_paths) == ""
        advice = "Specify an image in every row, or add the column frame_id"
        cells.raise_if_any(is_empty[:, None], ["image"], "empty", advice)
    return [str(PurePosixPath(path).with_suffix("")) for path in image_paths]


def _compute_default_times(videos: list[str], frame_ids: list[str]) -> list[float]:
    """Space the frames of each video one second apart, in the natural order of `frame_ids`."""
    sorted_rows = sorted(
        range(len(frame_ids)), key=lambda row: get_natural_sort_key(frame_ids[row])
    )
    frame_counts: Counter[str] = Counter()
    times = [0.0] * len(frame_ids)
    for row in sorted_rows:
        times[row] = frame_counts[videos[row]]
        frame_counts[videos[row]] += 1
    return times


def _check_frame_order(
    cells: Cells, frame_number_column: str, frame_columns: dict[str, list[Any]]
) -> None:
    """Check that the default order, by `frame_id`, agrees with a column of frame numbers."""
    videos = np.array(frame_columns["video"])
    order = np.lexsort((frame_columns["time"], videos))
    frame_numbers = np.array(cells.read_strings(frame_number_column))[order].tolist()
    sort_keys = map(get_natural_sort_key, frame_numbers)
    is_decreasing = np.array([later < earlier for earlier, later in pairwise(sort_keys)], bool)
    is_same_video = videos[order[1:]] == videos[order[:-1]]
    is_out_of_order = np.zeros(len(cells), bool)
    is_out_of_order[order[1:]] = is_decreasing & is_same_video
    cells.raise_if_any(
        is_out_of_order[:, None],
        [frame_number_column],
        "out of order when frames are sorted by name",
        "Add the column time, in seconds from the start of the video",
    )


def _check_case_spelling(dataset: Dataset) -> None:
    """Detect case names that a spreadsheet reformatted, such as `7` where a split lists `007`.

    Other cases that no split lists are valid.
    """
    split_cases = {
        case.casefold()
        for split in dataset.card.splits.values()
        for fold in split.get_fold_cases()
        for case in (*fold.train, *fold.validation, *fold.test)
    }
    table_cases = {case.casefold() for case in dataset.cases}
    missing_cases = {_normalize_case_name(case): case for case in split_cases - table_cases}
    for case in sorted(table_cases - split_cases):
        if expected_case := missing_cases.get(_normalize_case_name(case)):
            raise FileFormatError(
                f"The frame table has the case {case!r}, but {dataset.root / CARD_FILE} lists "
                f"{expected_case!r}. Use one spelling, or the case is in no split."
            )


def _normalize_case_name(case: str) -> str:
    """Remove punctuation, whitespace and leading zeros."""
    return re.sub(r"[\W_]+|(?<!\d)0+(?=\d)", "", case)


READER = DatasetReader(
    name="plain",
    markers=(CARD_FILE,),
    read=read_dataset,
    tables=(*FRAME_TABLE_FILES, PRIVACY_FLAGS_FILE, RATERS_FILE, CHANGES_FILE),
    manifest=MANIFEST_FILE,
)
