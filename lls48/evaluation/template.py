"""Write an empty prediction file for a user to fill in."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from lls48.data.dataset import Dataset
from lls48.errors import ConfigurationError
from lls48.evaluation.predictions import get_score_columns
from lls48.outputs import TEMPLATE, write_output_table


def write_template(
    dataset: Dataset,
    path: Path,
    split: str | None = None,
    fold_index: int | None = None,
    levels: Sequence[str] = (),
) -> int:
    """Write a `.csv` or `.parquet` file with one row for each test frame.

    The cells are empty rather than 0, so that evaluation rejects a row that was not filled in.

    Args:
        dataset: The dataset to predict.
        path: The output file. Only a blank template is overwritten.
        split: The name of a split. `None` selects the dataset's default.
        fold_index: The only fold to list. `None` lists all folds.
        levels: The levels that get columns. The default is the finest level.

    Returns:
        The number of rows.

    Raises:
        ConfigurationError: If the split or fold has no test frames.
    """
    if fold_index is None:
        test_set = dataset.where(dataset.get_test_fold_indices(split) >= 0)
    else:
        test_set = dataset.fold(fold_index, split).test
    if not len(test_set):
        fold_description = "" if fold_index is None else f"fold {fold_index} of "
        raise ConfigurationError(
            f"This copy of {dataset.name} has no test frames in {fold_description}the split "
            f"{dataset.get_split(split)[0]}.",
            hint="Select another with --split.",
        )
    vocabulary = dataset.vocabulary
    columns = {"frame_id": test_set.table["frame_id"]}
    for level in [dataset.resolve_level(name) for name in levels] or [dataset.resolve_level()]:
        column_names: list[str] = [level]
        if vocabulary.is_multi_label(level):
            column_names = get_score_columns(level, len(vocabulary.names(level)))
        columns |= dict.fromkeys(column_names, pa.nulls(len(test_set), pa.float64()))
    write_output_table(path, pa.table(columns), TEMPLATE)
    return len(test_set)
