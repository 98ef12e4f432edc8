"""What a user states about a prediction file: its frame rate, first frame and class numbering."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from lls48.data.dataset import Dataset
from lls48.datasets.parsing.conventions import Renumbering, validate_fps
from lls48.errors import ConfigurationError
from lls48.evaluation.predictions import Predictions
from lls48.schema import LevelName


@dataclass(frozen=True, kw_only=True)
class Conventions:
    """The validated `fps`, `first_frame` and `renumber` arguments of `evaluate`."""

    fps: float | None = None
    """Frame numbers per second in per-video files."""
    first_frame: int | None = None
    """The number of a video's first frame in per-video files."""
    renumberings: Mapping[LevelName, Renumbering] = field(default_factory=dict)

    @classmethod
    def parse(
        cls,
        dataset: Dataset,
        *,
        fps: float | None = None,
        first_frame: int | None = None,
        renumber: str | Sequence[str] = (),
    ) -> Self:
        """Validate the arguments. Each entry of `renumber` is `LEVEL=MAPPING`."""
        validate_fps(fps, "fps")
        if first_frame not in (None, 0, 1):
            raise ConfigurationError(f"first_frame={first_frame} must be 0 or 1.")
        renumberings: dict[LevelName, Renumbering] = {}
        for entry in to_string_list(renumber):
            level_name, separator, mapping = entry.partition("=")
            if not (separator and level_name.strip()):
                raise ConfigurationError(
                    f"renumber={entry!r} must be LEVEL=MAPPING, such as phase=4:6,6:4 or step=-1."
                )
            level = dataset.resolve_level(level_name.strip())
            if level in renumberings:
                raise ConfigurationError(
                    f"renumber has more than one mapping for the level {level}. Keep one."
                )
            renumberings[level] = Renumbering.parse(mapping)
            renumberings[level].validate(level, len(dataset.vocabulary.names(level)))
        return cls(fps=fps, first_frame=first_frame, renumberings=renumberings)


def to_string_list(values: str | Sequence[str]) -> list[str]:
    """Normalize an argument that accepts one string or several."""
    return [values] if isinstance(values, str) else list(values)


def apply_renumberings(
    predictions: Predictions, dataset: Dataset, renumberings: Mapping[LevelName, Renumbering]
) -> Predictions:
    """Return `predictions` with the dataset's class indices, and a note for each change.

    A level whose class names are already the dataset's is not changed.
    """
    renumbered_levels: dict[str, Any] = {}
    class_names = dict(predictions.classes)
    notes = []
    for level, renumbering in renumberings.items():
        if level not in predictions.levels or renumbering == Renumbering():
            continue
        if predictions.has_class_names_of(dataset, level):
            notes.append(f"Not renumbered: {predictions.source} identifies its {level}s by name.")
            continue
        values = predictions.levels[level]
        num_classes = len(dataset.vocabulary.names(level))
        column_order = renumbering.get_column_order(num_classes)
        if values.ndim == 1:
            renumbered_levels[level] = renumbering.map_numbers(np.asarray(values, np.int64))
        elif values.shape[1] == num_classes:
            renumbered_levels[level] = values[:, column_order]
        if len(class_names.get(level, ())) == num_classes:
            class_names[level] = [class_names[level][column] for column in column_order]
        notes.append(f"The file's {level}s were renumbered by {renumbering}.")
    if not notes:
        return predictions
    return replace(
        predictions, classes=class_names, notes=(*predictions.notes, *notes), **renumbered_levels
    )
