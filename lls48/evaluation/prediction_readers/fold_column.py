"""Read the `fold` column, which holds fold indices or the parts of a fixed split."""

import re
from dataclasses import replace

import numpy as np

from lls48.data.dataset import Dataset
from lls48.evaluation.alignment import find_frame_indices
from lls48.evaluation.errors import PredictionMismatchError
from lls48.evaluation.predictions import Predictions
from lls48.metrics.types import BoolArray
from lls48.tables import Cells
from lls48.utils.text import format_truncated_list

# A fixed split has the single test fold 0.
_FOLD_BY_PART = {"test": 0, "train": -1, "val": -1, "valid": -1, "validation": -1}
_NUMBER_PATTERN = re.compile(r"-?[\d.]*")


def add_folds(predictions: Predictions, cells: Cells, dataset: Dataset) -> Predictions:
    """Set `folds` from the `fold` column of `cells` and, if some row says `test`, `split`.

    Raises:
        InputError: If a cell is invalid, or no fixed split tests on the rows that say `test`.
    """
    texts = [text.casefold() for text in cells.read_strings("fold")]
    if "test" not in texts:
        return replace(predictions, folds=cells.read_integers("fold"))
    is_invalid = [not (text in _FOLD_BY_PART or _NUMBER_PATTERN.fullmatch(text)) for text in texts]
    cells.raise_if_any(
        np.array(is_invalid)[:, None],
        ["fold"],
        "neither a fold number nor train, validation or test",
    )
    folds = np.array([_FOLD_BY_PART.get(text, -1) for text in texts])
    is_stated_test = np.zeros(len(dataset), bool)
    is_stated_test[find_frame_indices(predictions, dataset)[folds == 0]] = True
    split = _find_fixed_split(dataset, is_stated_test, predictions.source)
    return replace(predictions, folds=folds, split=split)


def _find_fixed_split(dataset: Dataset, is_stated_test: BoolArray, source: str) -> str:
    """Return the fixed split with the smallest test set that contains the stated test frames."""
    test_frame_counts = {}
    for name, split in dataset.card.splits.items():
        is_test = dataset.get_test_fold_indices(name) >= 0
        if not split.is_cross_validation and is_test[is_stated_test].all():
            test_frame_counts[name] = is_test.sum()
    if not test_frame_counts:
        cases = dataset.where(is_stated_test).cases
        raise PredictionMismatchError(
            f"{source} has `test` in its fold column for {format_truncated_list(cases, 6)}, but no "
            f"fixed split of {dataset.name} tests on those cases.",
            hint="Check --data.",
        )
    return min(test_frame_counts, key=lambda name: test_frame_counts[name])
