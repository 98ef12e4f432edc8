"""Check that predictions without class names number their classes as the dataset does."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lls48.data.dataset import Dataset
from lls48.datasets.parsing.conventions import Renumbering
from lls48.evaluation.alignment import FoldAlignment, format_run_source
from lls48.evaluation.errors import ClassNumberingError
from lls48.evaluation.misnumbering import Misnumbering, detect_offset, detect_permutation
from lls48.evaluation.predictions import Predictions
from lls48.metrics.class_correlation import MIN_EXACT_FRAME_COUNT, ClassCorrelations
from lls48.metrics.classification import get_predicted_classes
from lls48.metrics.types import IndexArray
from lls48.schema import LevelName
from lls48.utils.text import format_truncated_list

MAX_CHECKED_CLASS_COUNT = 1000
MAX_SAMPLED_SCORE_COUNT = 400_000
MIN_SAMPLED_FRAME_COUNT = 3000


def check_class_order(
    predictions: Predictions,
    dataset: Dataset,
    level: LevelName,
    alignments: Sequence[FoldAlignment],
    stated_renumbering: Renumbering | None,
) -> list[str]:
    """Test each run for a misnumbering, unless its class names or the user confirm the order.

    Returns:
        A note for each run whose misnumbering is not conclusive.

    Raises:
        ClassNumberingError: If a run fits the labels far better under another numbering.
    """
    if stated_renumbering == Renumbering() or predictions.has_class_names_of(dataset, level):
        return []
    notes = []
    for run_name in dict.fromkeys(alignment.run_name for alignment in alignments):
        folds = [alignment for alignment in alignments if alignment.run_name == run_name]
        misnumbering = find_misnumbering(
            dataset,
            level,
            predictions.levels[level],
            frame_indices=np.concatenate([fold.frame_indices for fold in folds]),
            row_indices=np.concatenate([fold.row_indices for fold in folds]),
        )
        if misnumbering is None:
            continue
        if misnumbering.is_conclusive:
            source = format_run_source(predictions, run_name)
            raise _build_error(source, dataset, level, misnumbering, stated_renumbering)
        subject = f"the {level}s of run {run_name}" if run_name else f"the {level}s"
        notes.append(
            f"Check the class order: {subject} would fit far better renumbered by "
            f"{misnumbering.renumbering}, but too few cases show it to tell."
        )
    return notes


def find_misnumbering(
    dataset: Dataset,
    level: LevelName,
    values: NDArray[Any],
    frame_indices: IndexArray,
    row_indices: IndexArray,
) -> Misnumbering | None:
    """Find a numbering under which `values[row_indices]` fit the labels far better.

    Args:
        dataset: The labels.
        level: The level of `values`.
        values: Scores or class indices, as in `Predictions`.
        frame_indices: Labeled frames of `dataset`, with those of each case consecutive.
        row_indices: The row of `values` for each of `frame_indices`.
    """
    num_classes = len(dataset.vocabulary.names(level))
    if not 1 < num_classes <= MAX_CHECKED_CLASS_COUNT:
        return None
    max_frame_count = max(MIN_SAMPLED_FRAME_COUNT, MAX_SAMPLED_SCORE_COUNT // num_classes)
    stride = math.ceil(len(frame_indices) / max_frame_count)
    frame_indices = frame_indices[::stride]
    correlations = _correlate_classes(dataset, level, values, frame_indices, row_indices[::stride])
    if len(correlations.varying_classes) < 2:
        return None

    is_multi_label = dataset.vocabulary.is_multi_label(level)
    offsets = [-1, 1] if is_multi_label else _list_possible_offsets(values, num_classes)
    candidates = [
        detect_offset(correlations, offset, is_multi_label=is_multi_label) for offset in offsets
    ]
    candidates.append(
        detect_permutation(correlations, is_multi_label=is_multi_label, is_strict=True)
    )
    if not is_multi_label:
        candidates.append(detect_permutation(correlations, is_multi_label=False, is_strict=False))
    has_enough_frames = len(frame_indices) >= MIN_EXACT_FRAME_COUNT
    misnumberings = [
        candidate
        for candidate in candidates
        if candidate and (candidate.is_conclusive or has_enough_frames)
    ]
    return max(misnumberings, key=lambda candidate: candidate.is_conclusive, default=None)


def _correlate_classes(
    dataset: Dataset,
    level: LevelName,
    values: NDArray[Any],
    frame_indices: IndexArray,
    row_indices: IndexArray,
) -> ClassCorrelations:
    y_true = dataset.labels(level)[frame_indices]
    y_score = values[row_indices]
    if not dataset.vocabulary.is_multi_label(level):
        one_hot = np.eye(len(dataset.vocabulary.names(level)), dtype=np.float32)
        y_true = one_hot[y_true]
        y_score = one_hot[get_predicted_classes(y_score)]
    elif y_score.min() < 0 or y_score.max() > 1:
        y_score = 1 / (1 + np.exp(-y_score.clip(-30, 30)))
    return ClassCorrelations(
        np.ascontiguousarray(y_true, np.float32),
        np.ascontiguousarray(y_score, np.float32),
        video_indices=dataset.get_group_start_mask("video").cumsum()[frame_indices],
        case_indices=dataset.get_group_start_mask("case").cumsum()[frame_indices],
    )


def _list_possible_offsets(values: NDArray[Any], num_classes: int) -> list[int]:
    # A file that counts from 1 has no 0. A model that lags behind ordered phases has many.
    y_pred = get_predicted_classes(values)
    offsets = []
    if y_pred.min() > 0:
        offsets.append(-1)
    if y_pred.max() < num_classes - 1:
        offsets.append(1)
    return offsets


def _build_error(
    source: str,
    dataset: Dataset,
    level: LevelName,
    misnumbering: Misnumbering,
    stated_renumbering: Renumbering | None,
) -> ClassNumberingError:
    renumbering = misnumbering.renumbering
    if renumbering.pairs:
        class_names = dataset.vocabulary.names(level)
        mapping = format_truncated_list(
            [f"its {old} is {new} ({class_names[new]})" for old, new in renumbering.pairs]
        )
    else:
        mapping = f"each number is one too {'high' if renumbering.offset < 0 else 'low'}"
    qualifier = f", even after the renumbering {stated_renumbering}" if stated_renumbering else ""
    message = (
        f"{source} numbers its {level}s differently from {dataset.name}{qualifier}: {mapping}. "
        f"Those classes correlate with the labels at {misnumbering.identity_correlation:.2f} as "
        f"numbered, and at {misnumbering.renumbered_correlation:.2f} renumbered."
    )
    if stated_renumbering:
        return ClassNumberingError(message, hint="Correct or remove --renumber.")
    return ClassNumberingError.from_renumbering(
        f"{message} Check the model's class list, since rare classes may have moved too.",
        level,
        renumbering,
        is_estimated=True,
    )
