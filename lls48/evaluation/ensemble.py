"""Combine the predictions of several models, folds or seeds."""

from collections.abc import Mapping, Sequence

import numpy as np

from lls48.evaluation.predictions import Predictions
from lls48.metrics.types import FloatArray
from lls48.schema import LevelName, Provenance


def format_fold_run_name(fold_index: int) -> str:
    """Return the run name of a fold's model, for folds that predict the same test frames."""
    return f"fold {fold_index}"


def average_by_level(
    members: Sequence[Mapping[LevelName, FloatArray]],
) -> dict[LevelName, FloatArray]:
    """Average each level's `[frame_count, num_classes]` scores over the members that have it."""
    levels = dict.fromkeys(level for member in members for level in member)
    return {
        level: np.mean([member[level] for member in members if level in member], axis=0)
        for level in levels
    }


def average_predictions(members: Sequence[Predictions]) -> Predictions:
    """Average the scores of an ensemble's members.

    Args:
        members: Scores, not class indices, with the classes in one order. They may have different
            levels. Either all or none of them have run names.

    Returns:
        The rows that every member has, matched by run name and frame id, in the first member's
        order. A level's class names are those of its first member.
    """
    row_indices = [
        {key: row for row, key in enumerate(_get_row_keys(member))} for member in members
    ]
    shared_keys = [key for key in row_indices[0] if all(key in rows for rows in row_indices)]
    aligned_scores = []
    class_names: dict[LevelName, Sequence[str]] = {}
    for member, row_index in zip(members, row_indices, strict=True):
        rows = [row_index[key] for key in shared_keys]
        aligned_scores.append({level: scores[rows] for level, scores in member.levels.items()})
        for level, names in member.classes.items():
            class_names.setdefault(level, names)
    return Predictions.from_levels(
        [frame_id for _, frame_id in shared_keys],
        average_by_level(aligned_scores),
        runs=[run_name for run_name, _ in shared_keys] if members[0].runs else None,
        provenance=Provenance.from_ensemble([member.provenance for member in members]),
        classes=class_names,
    )


def concatenate_seed_runs(predictions_by_seed: Sequence[Predictions]) -> Predictions:
    """Concatenate the predictions of the seeds 0, 1, ... as runs that are scored separately."""
    first = predictions_by_seed[0]
    if len(predictions_by_seed) == 1:
        return first
    run_names = []
    frame_ids = []
    fold_models = {}
    for seed, predictions in enumerate(predictions_by_seed):
        for run_name, frame_id in _get_row_keys(predictions):
            seed_run_name = f"seed {seed} {run_name}".strip()
            run_names.append(seed_run_name)
            if run_name:
                fold_models[seed_run_name] = predictions.fold_models.get(run_name, run_name)
            frame_ids.append(frame_id)
    scores = {
        level: np.concatenate([predictions.levels[level] for predictions in predictions_by_seed])
        for level in first.levels
    }
    return Predictions.from_levels(
        frame_ids,
        scores,
        runs=run_names,
        fold_models=fold_models,
        provenance=first.provenance.model_copy(update={"seed": None}),
        classes=first.classes,
    )


def _get_row_keys(predictions: Predictions) -> list[tuple[str, str]]:
    run_names = predictions.runs or [""] * len(predictions.frame_ids)
    return list(zip(run_names, predictions.frame_ids, strict=True))
