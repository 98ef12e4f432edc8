"""Predict a dataset with one model or an ensemble, using only folds that held each case out."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from lls48.data.dataset import Dataset
from lls48.errors import DataLeakageError
from lls48.evaluation.predictions import Predictions
from lls48.utils.text import format_count, format_truncated_list
from lls48_baselines.config import Precision, parse_precision
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.engine.runtime import Runtime
from lls48_baselines.inference.ensemble import ModelEnsemble, predict_fold_logits
from lls48_baselines.postprocessing.probabilities import LevelProbabilities, compute_probabilities
from lls48_baselines.runs.leakage import describe_unchecked_cases
from lls48_baselines.runs.trained_model import TrainedModel


def predict(
    models: Sequence[TrainedModel],
    dataset: Dataset,
    precision: Precision | None = None,
    *,
    runtime: Runtime | None = None,
) -> Predictions:
    """Predict class probabilities for `dataset` with one model or an ensemble.

    Probabilities are averaged over the folds that held out each case, then over models. On a
    model's own dataset that is one fold for each case, and on new cases it is all folds.

    Args:
        models: Models from `open_models`. They may predict different label levels.
        dataset: Frames to predict. Labels are not required.
        precision: Autocast precision. `None` uses each model's configured precision.
        runtime: The device and process group. The default is created from the environment.

    Returns:
        A `[frame_count, num_classes]` array of probabilities for each level. A case is omitted,
        and reported in `Predictions.notes`, if any model has no fold that held it out.

    Raises:
        DataLeakageError: If every case is omitted.
        InputError: If the classes of `models` and `dataset` differ.
    """
    precision = parse_precision(precision) if precision else None
    ensemble = ModelEnsemble(models)
    for model in models:
        model.check_compatible(dataset)
    held_out_cases = [model.find_held_out_cases(dataset) for model in models]
    cases = set.intersection(*(set(chain(*by_fold.values())) for by_fold in held_out_cases))
    if not cases:
        raise DataLeakageError(
            f"Every case of {dataset.name} is a training case of at least one of these models. "
            "Train them on the same folds, or predict other data."
        )
    subset = dataset.select(cases)

    runtime = runtime or Runtime()
    model_probabilities = []
    for model, cases_by_fold in zip(models, held_out_cases, strict=True):
        model_runtime = runtime.with_precision(precision or model.precision)
        model_probabilities.append(_average_over_folds(model, cases_by_fold, subset, model_runtime))

    notes = []
    if omitted_cases := [case for case in dataset.cases if case not in cases]:
        notes.append(
            f"Left out {format_count(len(omitted_cases), 'case')} seen in training: "
            f"{format_truncated_list(omitted_cases)}."
        )
    folds = [fold for model in models for fold in model.folds.values()]
    if note := describe_unchecked_cases(chain(*(fold.training_cases for fold in folds)), subset):
        notes.append(note)
    return ensemble.build_predictions(subset.frame_ids, model_probabilities, notes)


def _average_over_folds(
    model: TrainedModel, cases_by_fold: Mapping[int, list[str]], dataset: Dataset, runtime: Runtime
) -> LevelProbabilities:
    """Average each frame's probabilities over the folds that list its case."""
    sums = {
        level_target.level: np.zeros((len(dataset), level_target.num_classes))
        for level_target in model.target.each
    }
    fold_counts = np.zeros((len(dataset), 1))
    for fold_index, cases in cases_by_fold.items():
        row_mask = np.isin(dataset.get_column("case"), cases)
        if not row_mask.any():
            continue
        frames = FrameSequence(dataset.where(row_mask), model.size, model.window_length)
        logits = predict_fold_logits(model, fold_index, frames, runtime)
        probabilities = compute_probabilities(logits, model.target, frames, model.smoothing_window)
        for level, level_probabilities in probabilities.items():
            sums[level][row_mask] += level_probabilities
        fold_counts[row_mask] += 1
    return {level: level_sums / fold_counts for level, level_sums in sums.items()}
