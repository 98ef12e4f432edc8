"""Select a fold's training and validation cases."""

import logging
from functools import lru_cache

from lls48.data.dataset import Dataset
from lls48.errors import ConfigurationError
from lls48.utils.text import format_count, format_truncated_list
from lls48_baselines.data.output_spec import Target

logger = logging.getLogger(__name__)


def split_train_validation(
    dataset: Dataset, target: Target, fold_index: int, split: str | None, validation_case_count: int
) -> tuple[Dataset, Dataset | None]:
    """Divide the cases that a fold does not test into a training and a validation set.

    The validation cases are those that the split lists. If it lists none, they are the last
    labeled training cases in the order of the folds, but at most a quarter of them.

    Args:
        dataset: All frames.
        target: The levels to train. Validation cases are labeled at its primary level.
        fold_index: The fold.
        split: The split's name, or None for the default split.
        validation_case_count: The requested number of validation cases. 0 disables validation.

    Returns:
        All frames of the training cases, and the labeled frames of the validation cases or None.

    Raises:
        ConfigurationError: If the training cases have no labels at one of the levels.
    """
    split_name, split_definition = dataset.get_split(split)
    fold_cases = split_definition.get_fold_cases()[fold_index]
    labeled_frames = dataset.where(dataset.labelled(target.level))
    labeled_cases = {case.casefold() for case in labeled_frames.cases}
    candidates = [case for case in fold_cases.train if case.casefold() in labeled_cases]
    validation_cases = [case for case in fold_cases.validation if case.casefold() in labeled_cases]
    if validation_case_count and not validation_cases and len(candidates) > 1:
        max_case_count = max(1, len(candidates) // 4)
        validation_cases = candidates[-min(validation_case_count, max_case_count) :]

    train_cases = [case for case in fold_cases.train if case not in validation_cases]
    train_set = dataset.select(train_cases, missing_ok=True)
    _warn_about_unassigned_cases(dataset, split_name)
    for level in target.levels:
        if not train_set.labelled(level).any():
            raise ConfigurationError(
                f"The training cases of fold {fold_index} have no {level} labels in this copy of "
                f"{dataset.name}.",
                hint="Choose another --level or --fold.",
            )
    if validation_case_count and validation_cases:
        return train_set, labeled_frames.select(validation_cases)
    return train_set, None


@lru_cache(maxsize=1)  # Warns once for all folds of a run.
def _warn_about_unassigned_cases(dataset: Dataset, split: str) -> None:
    if cases := dataset.find_unassigned_cases(split):
        logger.warning(
            "Neither trained on nor tested: %s that the split %s does not list: %s.",
            format_count(len(cases), "case"),
            split,
            format_truncated_list(cases),
        )
