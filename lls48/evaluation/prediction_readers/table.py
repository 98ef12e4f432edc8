"""Read a table with one row for each frame: the lls48 format, or the CurConMix or SelfD CSV."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import TypeAdapter

from lls48.data.columns import build_label_array
from lls48.datasets.parsing.class_lookup import EMPTY_LABEL_TEXT, read_labels
from lls48.errors import FileFormatError
from lls48.evaluation.class_name_column import CLASS_NAME_COLUMN, decode_class_names
from lls48.evaluation.prediction_readers.columns import select_level_columns
from lls48.evaluation.prediction_readers.fold_column import add_folds
from lls48.evaluation.prediction_readers.request import ReadRequest
from lls48.evaluation.predictions import CLASSES_KEY, FOLD_MODELS_KEY, PROVENANCE_KEY, Predictions
from lls48.metrics.classification import DECISION_THRESHOLD, get_predicted_classes
from lls48.schema import LevelName, Provenance, Vocabulary
from lls48.tables import Cells, TableFile
from lls48.utils.serialization import parse_record, translate_validation_errors

KEY_COLUMNS = ("frame_id", "image_path", "image_id")
"""The columns that can identify a row's frame, in order of preference."""

_IMAGE_ID_PATTERN = re.compile(r"(?P<video>.+)\.npy_(?P<position>\d+)", re.IGNORECASE)
_CLASS_INDEX_PATTERN = re.compile(r"(?P<index>\d{1,5})([.,]0+)?")


def read_prediction_table(request: ReadRequest, file: TableFile) -> Predictions:
    """Read the predictions of `file`, which has one of `KEY_COLUMNS`."""
    vocabulary = request.dataset.vocabulary
    columns_by_level = select_level_columns(request, file.columns)
    label_columns = []
    if "tri0" in file.columns:
        triplet_count = len(columns_by_level.get("triplet", ()))
        label_columns = [f"tri{index}" for index in range(triplet_count)]
    cells = _read_cells(file, [*chain(*columns_by_level.values()), *label_columns])

    runs = _read_runs(cells)
    predictions = Predictions.from_levels(
        _read_frame_ids(request, cells),
        {
            level: _read_level(cells, vocabulary, level, columns)
            for level, columns in columns_by_level.items()
        },
        runs=runs,
        provenance=parse_record(
            file.metadata.get(PROVENANCE_KEY, b"{}"), Provenance, f"The metadata of {file.path}"
        ),
        classes=_read_class_names(file, cells, vocabulary, columns_by_level),
        fold_models=_read_metadata(file, FOLD_MODELS_KEY, dict[str, str]) or {},
        label_copy=cells.read_booleans(label_columns) if label_columns else None,
        source=str(file.path),
        notes=tuple(request.notes),
    )
    if _has_values(cells, "fold"):
        return add_folds(predictions, cells, request.dataset)
    return predictions


def _read_cells(file: TableFile, value_columns: list[str]) -> Cells:
    """Read `value_columns` and the optional columns. The first column identifies the frames."""
    key_columns = [name for name in KEY_COLUMNS if name in file.columns]
    # The authors' temporal format leaves `image_path` empty, and messages cite the first column.
    if key_columns[0] == "image_path":
        key_columns.reverse()
    optional_columns = [name for name in ("run", "fold", CLASS_NAME_COLUMN) if name in file.columns]
    cells = file.read([*key_columns, *optional_columns, *value_columns])
    if key_columns[0] == "image_id" and _has_values(cells, "image_path"):
        return Cells(file.path, cells.table.drop_columns("image_id"))
    return cells


def _has_values(cells: Cells, column: str) -> bool:
    return column in cells.table.column_names and any(cells.read_strings(column))


def _read_runs(cells: Cells) -> list[str] | None:
    if not _has_values(cells, "run"):
        return None
    runs = cells.read_strings("run")
    cells.raise_if_any(np.array(runs)[:, None] == "", ["run"], "without a run name")
    return runs


def _read_frame_ids(request: ReadRequest, cells: Cells) -> list[str]:
    key_column = cells.table.column_names[0]
    keys = cells.read_strings(key_column)
    if key_column != "image_id":
        return keys
    frames_by_video = {video.casefold(): frames for video, frames in request.video_slices.items()}

    def resolve_image_id(image_id: str) -> str:
        """Map `VID10.npy_1` to the first frame of VID10. Alignment reports an unresolved ID."""
        match = _IMAGE_ID_PATTERN.fullmatch(image_id)
        frames = frames_by_video.get(match["video"].casefold()) if match else None
        if match and frames and 1 <= int(match["position"]) <= frames.stop - frames.start:
            return str(request.dataset.frame_ids[frames.start + int(match["position"]) - 1])
        return image_id

    return list(map(resolve_image_id, keys))


def _read_level(
    cells: Cells, vocabulary: Vocabulary, level: LevelName, columns: list[str]
) -> NDArray[Any]:
    """Read the score columns of `level`, or else its class column."""
    if level not in columns:
        return cells.read_numbers(columns)
    score_columns = columns[:-1]
    if not score_columns and _has_class_indices(cells, vocabulary, level):
        return cells.read_integers(level)
    class_column = read_labels(cells, vocabulary, level)
    is_empty = class_column.is_null().to_numpy(zero_copy_only=False)
    cells.raise_if_any(is_empty[:, None], [level], "empty")
    stated_classes = build_label_array(class_column, len(vocabulary.names(level)))
    if not score_columns:
        return stated_classes

    # The class column might be a copy of the labels, which would score 100%.
    scores = cells.read_numbers(score_columns)
    if vocabulary.is_multi_label(level):
        is_inconsistent = (stated_classes != (scores >= DECISION_THRESHOLD)).any(axis=1)
    else:
        is_inconsistent = stated_classes != get_predicted_classes(scores)
    cells.raise_if_any(
        is_inconsistent[:, None],
        [level],
        f"inconsistent with the {level} scores (keep only one of the two)",
    )
    return scores


def _has_class_indices(cells: Cells, vocabulary: Vocabulary, level: LevelName) -> bool:
    if vocabulary.is_multi_label(level):
        return False
    matches = map(_CLASS_INDEX_PATTERN.fullmatch, _list_distinct_texts(cells, level))
    # One-based indices reach the class count. Their range is checked after any renumbering.
    num_classes = len(vocabulary.names(level))
    return all(match and int(match["index"]) <= num_classes for match in matches)


def _read_class_names(
    file: TableFile,
    cells: Cells,
    vocabulary: Vocabulary,
    columns_by_level: Mapping[LevelName, list[str]],
) -> dict[LevelName, Sequence[str]]:
    class_names = _read_metadata(file, CLASSES_KEY, dict[LevelName, tuple[str, ...]])
    if CLASS_NAME_COLUMN in file.columns:
        class_names |= decode_class_names(cells)
    for level, columns in columns_by_level.items():
        # The names in a class column are resolved to the dataset's indices.
        if level in columns and any(map(_is_class_name, _list_distinct_texts(cells, level))):
            class_names[level] = vocabulary.names(level)
    return class_names


def _is_class_name(text: str) -> bool:
    return text[:1].isalpha() and text.casefold() != EMPTY_LABEL_TEXT


def _list_distinct_texts(cells: Cells, column: str) -> list[str]:
    if pa.types.is_nested(cells.table[column].type):
        return list(set(cells.read_strings(column)))
    return [str(value).strip() for value in cells.table[column].unique().to_pylist()]


def _read_metadata(file: TableFile, key: bytes, mapping_type: type) -> dict[Any, Any]:
    if key not in file.metadata:
        return {}
    with translate_validation_errors(f"The metadata of {file.path}", FileFormatError):
        return dict(TypeAdapter(mapping_type).validate_json(file.metadata[key]))
