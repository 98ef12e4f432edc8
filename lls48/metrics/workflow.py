"""The phase, step or task metrics of one fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lls48.metrics.aggregation import MetricValue, average_over_videos, nanmean
from lls48.metrics.classification import (
    DECISION_THRESHOLD,
    ConfusionCounts,
    compute_classification_metrics,
)
from lls48.metrics.ranking import compute_average_precision
from lls48.metrics.relaxed_boundaries import RelaxedVariant, compute_relaxed_metrics
from lls48.metrics.segmental import (
    IOU_PERCENTS,
    SequenceLayout,
    compute_edit_scores,
    compute_segment_f1,
)
from lls48.metrics.types import BoolArray, FloatArray, IndexArray, ScoreArray


@dataclass(frozen=True, kw_only=True)
class WorkflowScores:
    """The metrics of one level, fold and run, with the per-video values behind them."""

    metrics: dict[str, MetricValue]
    """By name, without the level's prefix."""
    counts: ConfusionCounts
    video_accuracy: FloatArray
    y_true: NDArray[Any]
    y_pred: NDArray[Any]
    """Both are `[frame_count]` class indices, or `[frame_count, num_classes]` multi-hot arrays."""


def score_single_label(
    y_true: IndexArray,
    y_pred: IndexArray,
    num_classes: int,
    layout: SequenceLayout,
    relaxed_variants: Sequence[RelaxedVariant] = (),
) -> WorkflowScores:
    """Compute frame-wise, segmental and relaxed metrics of `[frame_count]` class indices."""
    class_indices = np.arange(num_classes)[:, None]
    metrics, counts, video_accuracy = _score_multi_hot(
        y_true == class_indices, y_pred == class_indices, y_true == y_pred, layout
    )
    edit_scores = compute_edit_scores(y_true, y_pred, layout.segment_start_mask)
    segment_videos = layout.video_indices[layout.segment_start_mask]
    video_edit_scores = np.bincount(segment_videos, edit_scores) / np.bincount(segment_videos)
    metrics["edit"] = average_over_videos(video_edit_scores)
    for variant in relaxed_variants:
        for name, value in compute_relaxed_metrics(y_true, y_pred, layout, variant).items():
            metrics[f"{name}_relaxed_{variant}"] = value
    return WorkflowScores(
        metrics=metrics, counts=counts, video_accuracy=video_accuracy, y_true=y_true, y_pred=y_pred
    )


def score_multi_label(
    y_true: BoolArray,
    y_score: ScoreArray,
    layout: SequenceLayout,
    threshold: float = DECISION_THRESHOLD,
) -> WorkflowScores:
    """Compute mAP and thresholded metrics of `[frame_count, num_classes]` arrays.

    Accuracy is subset accuracy: a frame is correct only if all its classes are.
    """
    y_pred = y_score >= threshold
    labels_by_class = np.ascontiguousarray(y_true.T)
    metrics, counts, video_accuracy = _score_multi_hot(
        labels_by_class, np.ascontiguousarray(y_pred.T), (y_true == y_pred).all(axis=1), layout
    )
    class_ap = compute_average_precision(labels_by_class, np.ascontiguousarray(y_score.T))
    return WorkflowScores(
        metrics={"map": MetricValue(nanmean(class_ap))} | metrics,
        counts=counts,
        video_accuracy=video_accuracy,
        y_true=y_true,
        y_pred=y_pred,
    )


def _score_multi_hot(
    y_true: BoolArray, y_pred: BoolArray, is_correct: BoolArray, layout: SequenceLayout
) -> tuple[dict[str, MetricValue], ConfusionCounts, FloatArray]:
    """Return the metrics, counts and per-video accuracy of `[num_classes, frame_count]` arrays."""
    counts = ConfusionCounts(
        true_positives=_count_per_video(y_true & y_pred, layout),
        support=_count_per_video(y_true, layout),
        predicted_positives=_count_per_video(y_pred, layout),
    )
    correct_counts = _count_per_video(is_correct[None], layout)[:, 0]
    video_accuracy = correct_counts / np.diff(layout.video_offsets)
    metrics = {"accuracy": average_over_videos(video_accuracy)}
    metrics |= compute_classification_metrics(counts)
    metrics["accuracy_pooled"] = MetricValue(float(is_correct.mean()))
    iou_thresholds = [percent / 100 for percent in IOU_PERCENTS]
    f1_scores = compute_segment_f1(y_true, y_pred, layout.segment_start_mask, iou_thresholds)
    for percent, f1 in zip(IOU_PERCENTS, f1_scores, strict=True):
        metrics[f"segment_f1_iou{percent}"] = MetricValue(f1)
    return metrics, counts, video_accuracy


def _count_per_video(multi_hot: BoolArray, layout: SequenceLayout) -> FloatArray:
    """Count the positives of `[num_classes, frame_count]` as `[video_count, num_classes]`."""
    num_classes, frame_count = multi_hot.shape
    flat_offsets = np.arange(num_classes)[:, None] * frame_count + layout.video_offsets
    return np.asarray(np.diff(np.flatnonzero(multi_hot).searchsorted(flat_offsets)).T, float)
