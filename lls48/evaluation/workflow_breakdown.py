"""The per-class scores, confusion matrix and timelines of a result's phase, step or task level."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lls48.data.dataset import Dataset
from lls48.evaluation.evaluator import RunsByFold, ScoredRun
from lls48.metrics.aggregation import average_per_class, nan_to_none
from lls48.metrics.segmental import find_events
from lls48.metrics.workflow import WorkflowScores
from lls48.schema import LevelClass, LevelDetails, LevelName, Timeline

MAX_TIMELINE_POINTS = 1000
"""No page is wide enough to draw more."""


def build_level_details(
    dataset: Dataset, level: LevelName, runs_by_fold: RunsByFold[WorkflowScores]
) -> LevelDetails:
    """Build the details of `level`. The timelines show each fold's first run."""
    class_names = dataset.vocabulary.names(level)
    is_multi_label = dataset.vocabulary.is_multi_label(level)
    return LevelDetails(
        multi_label=is_multi_label,
        classes=_build_classes(class_names, runs_by_fold),
        confusion=() if is_multi_label else _count_confusions(runs_by_fold, len(class_names)),
        timelines=tuple(
            timeline
            for runs in runs_by_fold.values()
            for timeline in _build_timelines(dataset, runs[0], len(class_names))
        ),
    )


def _build_classes(
    class_names: Sequence[str], runs_by_fold: RunsByFold[WorkflowScores]
) -> tuple[LevelClass, ...]:
    folds = runs_by_fold.values()
    fold_ratios = [[run.scores.counts.compute_ratios() for run in runs] for runs in folds]
    class_means = {
        metric: average_per_class([ratios[metric] for ratios in runs] for runs in fold_ratios)
        for metric in fold_ratios[0][0]
    }
    support = np.concatenate([runs[0].scores.counts.support for runs in folds]).sum(axis=0)
    return tuple(
        LevelClass(
            name=class_name,
            support=int(support[class_index]),
            **{metric: nan_to_none(means[class_index]) for metric, means in class_means.items()},
        )
        for class_index, class_name in enumerate(class_names)
    )


def _count_confusions(
    runs_by_fold: RunsByFold[WorkflowScores], num_classes: int
) -> tuple[tuple[int, int, int], ...]:
    """Return the true class, predicted class and frame count of each nonzero matrix entry."""
    flat_indices = [
        run.scores.y_true * num_classes + run.scores.y_pred
        for runs in runs_by_fold.values()
        for run in runs
    ]
    frame_counts = np.bincount(np.concatenate(flat_indices))
    return tuple(
        (*divmod(flat_index, num_classes), int(frame_counts[flat_index]))
        for flat_index in np.flatnonzero(frame_counts).tolist()
    )


def _build_timelines(
    dataset: Dataset, run: ScoredRun[WorkflowScores], num_classes: int
) -> Iterator[Timeline]:
    alignment = run.alignment
    scores = run.scores
    for frames, accuracy in zip(alignment.layout.video_slices, scores.video_accuracy, strict=True):
        frame_count = frames.stop - frames.start
        point_count = min(frame_count, MAX_TIMELINE_POINTS)
        sampled_frames = frames.start + np.arange(point_count) * frame_count // point_count
        yield Timeline(
            video=dataset.table["video"][alignment.frame_indices[frames.start]].as_py(),
            fold=alignment.fold_index,
            accuracy=accuracy,
            points=point_count,
            truth=_encode_events(scores.y_true[sampled_frames], num_classes),
            predicted=_encode_events(scores.y_pred[sampled_frames], num_classes),
        )


def _encode_events(labels: NDArray[Any], num_classes: int) -> tuple[tuple[int, int, int], ...]:
    """Return the class index, start and length of each event."""
    multi_hot = labels.T if labels.ndim == 2 else labels == np.arange(num_classes)[:, None]
    flat_starts, lengths = find_events(multi_hot)
    class_indices, starts = np.divmod(flat_starts, len(labels))
    return tuple(zip(class_indices.tolist(), starts.tolist(), lengths.tolist(), strict=True))
