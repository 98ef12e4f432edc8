"""Evaluate predictions, and record the scores with the protocol that makes them comparable."""

import platform
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from lls48.data.dataset import Dataset
from lls48.evaluation.bootstrap import DEFAULT_RESAMPLE_COUNT, Bootstrap
from lls48.evaluation.conventions import Conventions
from lls48.evaluation.evaluator import Evaluator
from lls48.evaluation.prediction_readers import read_predictions
from lls48.evaluation.predictions import Predictions
from lls48.evaluation.triplet_breakdown import build_class_scores, build_video_scores
from lls48.evaluation.workflow_breakdown import build_level_details
from lls48.metrics.aggregation import MetricValue, compute_population_std, nan_to_none, nanmean
from lls48.metrics.types import FloatArray
from lls48.schema import COMPONENTS, LevelName, Metric, Protocol, Result
from lls48.utils.hashing import hash_text
from lls48.utils.text import format_count, format_truncated_list
from lls48.version import __version__

PROTOCOL_VERSION = 1
"""Incremented whenever the definition of a metric changes."""


def evaluate(
    predictions: Predictions | str | Path,
    dataset: Dataset,
    split: str | None = None,
    *,
    relaxed: str | Sequence[str] = (),
    intervals: bool = False,
    fps: float | None = None,
    first_frame: int | None = None,
    renumber: str | Sequence[str] = (),
) -> Result:
    """Score every predicted level against the labels of `dataset`.

    Args:
        predictions: `Predictions`, or the path of a prediction file, a run directory or a
            directory of per-video files.
        dataset: The labels.
        split: The name of a split. `None` selects the file's split, or else the default.
        relaxed: Adds Cholec80's relaxed-boundary metrics: `legacy`, `corrected` or both.
        intervals: Adds 95% confidence intervals, from resampling cases.
        fps: Frame numbers per second in per-video files whose rate cannot be inferred.
        first_frame: The number, 0 or 1, of the first frame in per-video files.
        renumber: Maps the file's class numbers to the dataset's, as in `phase=4:6,6:4` or
            `step=-1`. `phase=none` states that they are already the dataset's.

    Returns:
        The metrics, from 0 to 1, with per-class and per-video scores and the protocol.

    Raises:
        InputError: If the file is invalid, covers only part of a fold, or fits the labels far
            better under another class numbering.
    """
    conventions = Conventions.parse(dataset, fps=fps, first_frame=first_frame, renumber=renumber)
    if not isinstance(predictions, Predictions):
        predictions = read_predictions(
            Path(predictions), dataset, split=split, conventions=conventions
        )
    evaluator = Evaluator(
        predictions, dataset, split, relaxed, renumberings=conventions.renumberings
    )
    result = build_result(evaluator)
    if intervals:
        for bootstrap in create_bootstraps(evaluator):
            resampled_scores = bootstrap.compute_scores(evaluator)
            result = add_confidence_intervals(result, bootstrap, resampled_scores)
    return result


def build_result(evaluator: Evaluator) -> Result:
    """Average the evaluator's scores over runs and folds."""
    dataset = evaluator.dataset
    triplet_runs = evaluator.triplet_runs
    unofficial_notes = list_unofficial_notes(evaluator)
    metric_names = dict.fromkeys(
        name for runs in evaluator.metrics.values() for metrics in runs.values() for name in metrics
    )
    return Result(
        official=not unofficial_notes,
        metrics={name: _aggregate_metric(evaluator, name) for name in metric_names},
        notes=(*unofficial_notes, *evaluator.notes, *_list_exclusion_notes(evaluator)),
        protocol=_build_protocol(evaluator),
        provenance=evaluator.predictions.provenance,
        versions=get_library_versions(),
        classes={
            component: build_class_scores(dataset.actions, triplet_runs, component)
            for component in (COMPONENTS if triplet_runs else ())
        },
        videos=build_video_scores(dataset, triplet_runs),
        levels={
            level: build_level_details(dataset, level, runs_by_fold)
            for level, runs_by_fold in evaluator.workflow_runs.items()
        },
    )


def create_bootstraps(
    evaluator: Evaluator, resample_count: int = DEFAULT_RESAMPLE_COUNT
) -> list[Bootstrap]:
    """Draw resamples of the scored folds, for each scored level."""
    return [
        Bootstrap(
            evaluator.dataset,
            evaluator.split_name,
            level,
            list(evaluator.metrics),
            resample_count=resample_count,
        )
        for level in evaluator.levels
    ]


def add_confidence_intervals(
    result: Result, bootstrap: Bootstrap, resampled_scores: Mapping[str, FloatArray]
) -> Result:
    """Return a copy of `result` with an interval for each metric of `bootstrap.compute_scores`."""
    metrics = dict(result.metrics)
    for name, scores in resampled_scores.items():
        interval = bootstrap.compute_interval(scores)
        metrics[name] = metrics[name].model_copy(update={"interval": interval})
    return result.model_copy(update={"metrics": metrics})


def list_unofficial_notes(evaluator: Evaluator) -> list[str]:
    """List each reason why the scores cannot be compared with published ones."""
    dataset = evaluator.dataset
    reasons = [dataset.unofficial_reason] if dataset.unofficial_reason else []
    fold_count = len(evaluator.split.folds)
    if not evaluator.split.is_cross_validation:
        if _count_fold_models(evaluator) < fold_count:
            reasons.append(f"the split asks for {fold_count} fold models, each as a run of its own")
    elif len(evaluator.metrics) < fold_count:
        fold_list = ", ".join(map(str, evaluator.metrics))
        reasons.append(
            f"only {len(evaluator.metrics)} of {fold_count} folds were scored ({fold_list})"
        )
    if len({len(runs) for runs in evaluator.metrics.values()}) > 1:
        reasons.append("the folds have different numbers of runs")
    if evaluator.omitted_mask.any():
        omitted_frames = dataset.where(evaluator.omitted_mask)
        video_count = len(omitted_frames.get_group_slices("video"))
        reasons.append(
            f"the last second of {format_count(video_count, 'video')} has no prediction, so "
            f"the scores leave out {format_count(len(omitted_frames), 'frame')}"
        )
    return [f"Unofficial: {reason}." for reason in reasons]


def get_library_versions() -> dict[str, str]:
    """Return the versions that a result records."""
    return {"lls48": __version__, "numpy": np.__version__, "python": platform.python_version()}


def compute_combined_label_checksum(
    dataset: Dataset, levels: Sequence[LevelName], split: str
) -> str:
    """Compute one SHA-256 digest of the labels of `levels` and of the folds of `split`."""
    checksums = [dataset.compute_label_checksum(level, split) for level in levels]
    # Stored results hold the checksum of a single level without a second hash.
    return checksums[0] if len(checksums) == 1 else hash_text("".join(checksums))


def _count_fold_models(evaluator: Evaluator) -> int:
    fold_models = evaluator.predictions.fold_models
    run_names = {alignment.run_name for alignment in evaluator.alignments}
    return len({fold_models.get(run_name, run_name) for run_name in run_names})


def _build_protocol(evaluator: Evaluator) -> Protocol:
    dataset = evaluator.dataset
    is_scored = np.zeros(len(dataset), bool)
    for alignment in evaluator.alignments:
        is_scored[alignment.frame_indices] = True
    non_null_mask = dataset.actions.non_null_mask if evaluator.triplet_runs else np.zeros(0, bool)
    omitted_frames = np.flatnonzero(evaluator.omitted_mask)
    return Protocol(
        version=PROTOCOL_VERSION,
        dataset=dataset.name,
        split=evaluator.split_name,
        levels=evaluator.levels,
        label_checksum=compute_combined_label_checksum(
            dataset.where(~evaluator.omitted_mask), evaluator.levels, evaluator.split_name
        ),
        folds=tuple(evaluator.metrics),
        runs=tuple(sorted({alignment.run_name for alignment in evaluator.alignments} - {""})),
        std_over="folds" if evaluator.split.is_cross_validation else "runs",
        videos=len(np.unique(dataset.get_group_start_mask("video").cumsum()[is_scored])),
        frames=int(is_scored.sum()),
        triplets=len(non_null_mask),
        null_triplets=int((~non_null_mask).sum()),
        omitted_frames=tuple(dataset.frame_ids[index] for index in omitted_frames),
    )


def _aggregate_metric(evaluator: Evaluator, name: str) -> Metric:
    folds = [
        [metrics.get(name, MetricValue(np.nan)) for metrics in runs.values()]
        for runs in evaluator.metrics.values()
    ]
    values_by_fold = [[run.value for run in runs] for runs in folds]
    std_over_runs = np.nan
    if evaluator.split.is_cross_validation:
        values = [nanmean(run_values) for run_values in values_by_fold]
        has_same_runs = len({tuple(runs) for runs in evaluator.metrics.values()}) == 1
        if has_same_runs and len(folds[0]) > 1:
            std_over_runs = compute_population_std(nanmean(values_by_fold))
    else:
        values = values_by_fold[0]
    std_over_videos, std_over_classes = nanmean(
        [(run.std_over_videos, run.std_over_classes) for runs in folds for run in runs]
    )
    return Metric(
        mean=nan_to_none(nanmean(values)),
        std=nan_to_none(compute_population_std(values)),
        folds=tuple(map(nan_to_none, values)),
        std_over_runs=nan_to_none(std_over_runs),
        std_over_videos=nan_to_none(std_over_videos),
        std_over_classes=nan_to_none(std_over_classes),
    )


def _list_exclusion_notes(evaluator: Evaluator) -> list[str]:
    notes = []
    is_unscored = np.ones(len(evaluator.predictions.frame_ids), bool)
    for alignment in evaluator.alignments:
        is_unscored[alignment.row_indices] = False
    if row_count := int(is_unscored.sum()):
        notes.append(
            f"Not scored: {format_count(row_count, 'row')} without a label or in no test set."
        )
    if unassigned_cases := evaluator.dataset.find_unassigned_cases(evaluator.split_name):
        subset = "fold" if evaluator.split.folds else "part"
        notes.append(
            f"In no {subset} of {evaluator.split_name}, so neither used for training nor scored: "
            f"{format_truncated_list(unassigned_cases)}."
        )
    return notes
