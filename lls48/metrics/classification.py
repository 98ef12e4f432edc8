"""Precision, recall, Jaccard and F1 from per-video counts, under each published aggregation."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from lls48.metrics.aggregation import MetricValue, average_class_wise, average_over_videos, nanmean
from lls48.metrics.types import FloatArray, IndexArray

DECISION_THRESHOLD = 0.5
"""The probability from which a class of a multi-label level counts as predicted."""

Strategy = Literal["a", "b"]
"""Both strategies skip 0/0. Strategy B also skips a class in a video whose labels lack it."""
STRATEGIES: tuple[Strategy, ...] = ("a", "b")


@dataclass(frozen=True, kw_only=True)
class ConfusionCounts:
    """Frame counts, each of shape `[video_count, num_classes]`."""

    true_positives: FloatArray
    support: FloatArray
    predicted_positives: FloatArray

    def compute_ratios(self, strategy: Strategy = "b") -> dict[str, FloatArray]:
        """Compute `precision`, `recall`, `jaccard` and `f1`, with NaN where `strategy` skips."""
        total = self.support + self.predicted_positives
        with np.errstate(invalid="ignore"):
            ratios = {
                "precision": self.true_positives / self.predicted_positives,
                "recall": self.true_positives / self.support,
                "jaccard": self.true_positives / (total - self.true_positives),
                "f1": 2 * self.true_positives / total,
            }
        if strategy == "a":
            return ratios
        return {name: np.where(self.support > 0, values, np.nan) for name, values in ratios.items()}

    def pool_videos(self) -> Self:
        """Sum the counts into one row."""
        return type(self)(
            true_positives=self.true_positives.sum(axis=0, keepdims=True),
            support=self.support.sum(axis=0, keepdims=True),
            predicted_positives=self.predicted_positives.sum(axis=0, keepdims=True),
        )


def get_predicted_classes(values: NDArray[Any]) -> IndexArray:
    """Return the argmax of `[frame_count, num_classes]` scores, or class indices unchanged."""
    return np.asarray(values if values.ndim == 1 else values.argmax(axis=1))


def compute_classification_metrics(counts: ConfusionCounts) -> dict[str, MetricValue]:
    """Compute every ratio under every aggregation. Unsuffixed names are class-wise, strategy B."""
    metrics = {name: average_class_wise(ratio) for name, ratio in counts.compute_ratios().items()}
    for strategy in STRATEGIES:
        metrics |= _compute_strategy_metrics(counts, strategy)
    for name, ratio in counts.pool_videos().compute_ratios("a").items():
        metrics[f"{name}_pooled"] = average_class_wise(ratio)
    return metrics


def _compute_strategy_metrics(
    counts: ConfusionCounts, strategy: Strategy
) -> dict[str, MetricValue]:
    ratios = counts.compute_ratios(strategy)
    per_video = {name: nanmean(ratio, axis=1) for name, ratio in ratios.items()}
    means_by_aggregation = {
        "class_wise": {name: average_class_wise(ratio) for name, ratio in ratios.items()},
        "video_wise": {name: average_over_videos(ratio) for name, ratio in per_video.items()},
        "all_cells": {name: MetricValue(nanmean(ratio.ravel())) for name, ratio in ratios.items()},
    }
    metrics: dict[str, MetricValue] = {}
    for aggregation, means in means_by_aggregation.items():
        metrics |= {f"{name}_{strategy}_{aggregation}": mean for name, mean in means.items()}
        f1 = _compute_f1(means["precision"].value, means["recall"].value)
        metrics[f"f1_of_means_{strategy}_{aggregation}"] = MetricValue(float(f1))
    per_video_f1 = _compute_f1(per_video["precision"], per_video["recall"])
    metrics[f"f1_of_video_means_{strategy}"] = average_over_videos(per_video_f1)
    return metrics


def _compute_f1(precision: FloatArray | float, recall: FloatArray | float) -> FloatArray:
    return np.asarray(2 * precision * recall / np.maximum(precision + recall, 1e-300))
