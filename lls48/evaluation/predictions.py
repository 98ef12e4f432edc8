"""Predictions in memory, and the writer of the prediction file format."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lls48.data.dataset import Dataset
from lls48.datasets.parsing.conventions import Renumbering
from lls48.errors import InputError
from lls48.evaluation.class_name_column import CLASS_NAME_COLUMN, encode_class_names
from lls48.evaluation.errors import ClassNumberingError, PredictionMismatchError
from lls48.metrics.types import BoolArray, IndexArray, ScoreArray
from lls48.outputs import PREDICTIONS, write_output_table
from lls48.schema import LevelName, Provenance, Vocabulary
from lls48.utils.text import format_truncated_list

LEVELS: tuple[LevelName, ...] = ("triplet", "phase", "step", "task")

# Keys of the Parquet metadata. Each value is JSON.
PROVENANCE_KEY = b"lls48"
CLASSES_KEY = b"lls48.classes"
FOLD_MODELS_KEY = b"lls48.fold_models"

_FOLD_IN_RUN_NAME = re.compile(r".*(fold \d+).*")


@dataclass(frozen=True, eq=False)
class Predictions:
    """Predictions for one or more label levels, with one row for each frame, in any order.

    Each level is a `[row_count, num_classes]` array of probabilities or logits. A single-label
    level can be a `[row_count]` array of class indices instead.

    Attributes:
        frame_ids: Each row's frame, as in `Dataset.frame_ids`, or the path of its image.
        triplet: Action-triplet scores.
        runs: Each row's run name, which distinguishes seeds or models that predict the same frames.
        provenance: How the predictions were made.
        folds: The fold in which each row was held out. It is checked against the split.
        label_copy: Each row's triplet labels. They are checked against the dataset's.
        source: The name of these predictions in error messages.
        notes: Remarks that a result repeats, such as omitted cases.
        phase: Phase scores or class indices.
        step: Step scores or class indices.
        task: Task scores or class indices.
        classes: The model's class names by level. Their order is checked against the dataset's.
        split: The default split, which a file's `fold` column can identify.
        fold_models: The name of each run's fold model, for a fixed split that requires one model
            for each training fold. Seeds of one fold share a name. By default, runs named like
            `seed 1 fold 3` are grouped by fold, and any other run is a separate fold model.

    Raises:
        InputError: If no level is given, a shape is invalid or a score is not finite.
    """

    frame_ids: Sequence[str]
    triplet: ScoreArray | None = None
    runs: Sequence[str] | None = None
    provenance: Provenance = field(default_factory=Provenance)
    folds: IndexArray | None = None
    label_copy: BoolArray | None = None
    source: str = "The table of predictions"
    notes: tuple[str, ...] = ()
    phase: NDArray[Any] | None = None
    step: NDArray[Any] | None = None
    task: NDArray[Any] | None = None
    classes: Mapping[LevelName, Sequence[str]] = field(default_factory=dict)
    split: str | None = None
    fold_models: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "frame_ids", list(map(str, self.frame_ids)))
        if self.runs is not None:
            object.__setattr__(self, "runs", list(map(str, self.runs)))
            default_models = {
                name: _FOLD_IN_RUN_NAME.sub(r"\1", name) for name in dict.fromkeys(self.runs)
            }
            object.__setattr__(self, "fold_models", default_models | dict(self.fold_models))
        if not self.levels:
            raise InputError(f"{self.source} needs at least one of {', '.join(LEVELS)}.")
        for level, values in self.levels.items():
            object.__setattr__(self, level, self._validate_values(level, np.asarray(values)))
        for name in ("runs", "folds", "label_copy"):
            column = getattr(self, name)
            if column is not None and len(column) != len(self.frame_ids):
                raise InputError(
                    f"{self.source}: {name} has length {len(column):,}, but frame_ids has length "
                    f"{len(self.frame_ids):,}."
                )

    @classmethod
    def from_levels(
        cls, frame_ids: Sequence[str], levels: Mapping[LevelName, NDArray[Any]], **fields: Any
    ) -> Self:
        """Create predictions from arrays by level. `fields` are passed to the constructor."""
        fields |= {str(level): values for level, values in levels.items()}
        return cls(frame_ids, **fields)

    @property
    def levels(self) -> dict[LevelName, NDArray[Any]]:
        """The array of each predicted level."""
        return {level: values for level in LEVELS if (values := getattr(self, level)) is not None}

    def has_class_names_of(self, dataset: Dataset, level: LevelName) -> bool:
        """Return whether `classes` lists exactly the dataset's names, in its order."""
        expected_names = dataset.vocabulary.names(level)
        return _casefold_names(self.classes.get(level, ())) == _casefold_names(expected_names)

    def check_vocabulary(self, dataset: Dataset) -> None:
        """Check each level's class count, class indices and class order against `dataset`.

        Raises:
            ClassNumberingError: If a renumbering would resolve the difference.
            PredictionMismatchError: If the classes differ in another way.
        """
        for level, values in self.levels.items():
            num_classes = len(dataset.vocabulary.names(dataset.resolve_level(level)))
            if values.ndim == 1:
                self._check_class_indices(dataset, level, num_classes)
            elif values.shape[1] != num_classes:
                raise PredictionMismatchError(
                    f"{self.source} has {values.shape[1]} {level} scores per frame, but "
                    f"{dataset.name} has {num_classes} {level}s."
                )
            self._check_class_names(dataset, level)

    def write(self, path: str | Path) -> None:
        """Write a `.parquet` or `.csv` file. Only Parquet stores `provenance` and `fold_models`.

        Raises:
            InputError: If `path` has another extension, or exists and is not a prediction file.
        """
        path = Path(path)
        columns: dict[str, object] = {"frame_id": pa.array(self.frame_ids, pa.string())}
        if self.runs is not None:
            columns["run"] = pa.array(self.runs, pa.string())
        if self.folds is not None:
            columns["fold"] = self.folds
        for level, values in self.levels.items():
            names = [level] if values.ndim == 1 else get_score_columns(level, values.shape[1])
            columns |= dict(zip(names, np.atleast_2d(values.T), strict=True))
        if self.classes and path.suffix.lower() == ".csv":
            columns[CLASS_NAME_COLUMN] = encode_class_names(self.classes, len(self.frame_ids))
        write_output_table(path, pa.table(columns, metadata=self._build_metadata()), PREDICTIONS)

    def _build_metadata(self) -> dict[bytes, str]:
        metadata = {PROVENANCE_KEY: self.provenance.model_dump_json()}
        if self.classes:
            class_names = {level: list(names) for level, names in self.classes.items()}
            metadata[CLASSES_KEY] = json.dumps(class_names)
        if self.fold_models:
            metadata[FOLD_MODELS_KEY] = json.dumps(dict(self.fold_models))
        return metadata

    def _validate_values(self, level: LevelName, values: NDArray[Any]) -> NDArray[Any]:
        """Return `values` as int64 class indices, or as float32 or float64 scores."""
        row_count = len(self.frame_ids)
        allows_indices = level != "triplet"
        if allows_indices and values.shape == (row_count,) and values.dtype.kind in "iu":
            return values.astype(np.int64, copy=False)
        if values.ndim != 2 or len(values) != row_count or values.dtype.kind not in "biuf":
            alternative = f", or integers of shape [{row_count}]" if allows_indices else ""
            raise InputError(
                f"{self.source}: {level} must be scores of shape [{row_count}, num_classes]"
                f"{alternative}, not {values.dtype} of shape {list(values.shape)}."
            )
        invalid_rows = np.flatnonzero(~np.isfinite(values).all(axis=1))
        if len(invalid_rows):
            frame_ids = [self.frame_ids[row] for row in invalid_rows.tolist()]
            raise InputError(
                f"{self.source}: {level} scores are not finite for "
                f"{format_truncated_list(frame_ids)}."
            )
        return values if values.dtype == np.float32 else values.astype(np.float64, copy=False)

    def _check_class_indices(self, dataset: Dataset, level: LevelName, num_classes: int) -> None:
        if dataset.vocabulary.is_multi_label(level):
            raise PredictionMismatchError(
                f"{self.source} has one {level} per frame, but that level of {dataset.name} is "
                "multi-label. Provide a score for each class."
            )
        indices = self.levels[level]
        invalid_indices = indices[(indices < 0) | (indices >= num_classes)]
        if not len(invalid_indices):
            return
        message = (
            f"{self.source} has the {level} {invalid_indices[0]}, but {dataset.name} numbers its "
            f"{level}s from 0 to {num_classes - 1}."
        )
        if indices.min() > 0 and indices.max() == num_classes:
            raise ClassNumberingError.from_renumbering(
                f"{message} The predictions may count from 1.", level, Renumbering(offset=-1)
            )
        raise PredictionMismatchError(message)

    def _check_class_names(self, dataset: Dataset, level: LevelName) -> None:
        class_names = self.classes.get(level, ())
        try:
            check_class_name_order(
                level, class_names, self.source, dataset.vocabulary, dataset.name
            )
        except PredictionMismatchError as error:
            renumbering = _match_class_names(class_names, dataset.vocabulary.names(level))
            if renumbering is None:
                raise
            raise ClassNumberingError.from_renumbering(str(error), level, renumbering) from None


def check_class_name_order(
    level: LevelName,
    class_names: Sequence[str],
    source: str,
    vocabulary: Vocabulary,
    vocabulary_source: str,
) -> None:
    """Check that no class of `vocabulary` has another index in `class_names`.

    A name that `vocabulary` lacks is accepted as a renamed class. `source` and `vocabulary_source`
    identify the two lists in the error message.

    Raises:
        PredictionMismatchError: If a name has different indices in the two lists.
    """
    expected_names = vocabulary.names(level) if level in vocabulary.levels else ()
    index_by_name = {name.casefold(): index for index, name in enumerate(expected_names)}
    for index, name in enumerate(class_names):
        expected_index = index_by_name.get(name.casefold(), index)
        if expected_index != index:
            raise PredictionMismatchError(
                f"The {level} {name!r} is number {expected_index} in {vocabulary_source}, but "
                f"{index} in {source}. Both must list the classes in the same order."
            )


def get_score_columns(level: LevelName, num_classes: int) -> list[str]:
    """Return the names of a level's score columns, such as `phase_0` and `phase_1`."""
    return [f"{level}_{class_index}" for class_index in range(num_classes)]


def _casefold_names(names: Sequence[str]) -> list[str]:
    return [name.casefold() for name in names]


def _match_class_names(names: Sequence[str], expected_names: Sequence[str]) -> Renumbering | None:
    """Return the permutation from `names` to `expected_names`, or None if their classes differ."""
    if sorted(_casefold_names(names)) != sorted(_casefold_names(expected_names)):
        return None
    index_by_name = {name.casefold(): index for index, name in enumerate(expected_names)}
    pairs = enumerate(index_by_name[name.casefold()] for name in names)
    return Renumbering(
        pairs=tuple((source, target) for source, target in pairs if source != target)
    )
