"""Means and standard deviations that skip undefined (NaN) values."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lls48.metrics.types import FloatArray


@dataclass(frozen=True)
class MetricValue:
    """One metric of one fold and run.

    Each sample standard deviation is NaN unless `value` is a mean over that axis.
    """

    value: float
    std_over_videos: float = np.nan
    std_over_classes: float = np.nan


def nanmean(values: ArrayLike, axis: int = 0) -> Any:
    """Compute `np.nanmean` in float64, without its warning for an all-NaN slice."""
    array = np.asarray(values, np.float64)
    is_defined = ~np.isnan(array)
    total = np.add.reduce(np.where(is_defined, array, 0), axis)
    with np.errstate(invalid="ignore"):
        return total / np.add.reduce(is_defined, axis)


def nan_to_none(value: float) -> float | None:
    """Convert `value` for JSON, which has no NaN."""
    return None if np.isnan(value) else float(value)


def compute_population_std(values: ArrayLike) -> float:
    """Compute the standard deviation of a vector with divisor n."""
    return float(np.sqrt(nanmean((np.asarray(values) - nanmean(values)) ** 2)))


def compute_sample_std(values: FloatArray) -> float:
    """Compute the standard deviation with divisor n - 1, or 0 for a single defined value."""
    defined_values = values[~np.isnan(values)]
    if not len(defined_values):
        return np.nan
    return float(defined_values.std(ddof=min(1, len(defined_values) - 1)))


def average_over_videos(per_video: FloatArray) -> MetricValue:
    """Reduce a `[video_count]` array to its mean and sample standard deviation."""
    return MetricValue(nanmean(per_video), std_over_videos=compute_sample_std(per_video))


def average_class_wise(values: FloatArray) -> MetricValue:
    """Average a `[video_count, num_classes]` array over videos, then over classes."""
    per_class = nanmean(values)
    return MetricValue(nanmean(per_class), std_over_classes=compute_sample_std(per_class))


def average_over_runs_and_folds(folds: Iterable[Iterable[ArrayLike]]) -> Any:
    """Average arrays of one shape over each fold's runs, then over the folds."""
    return nanmean([nanmean([np.asarray(run) for run in runs]) for runs in folds])


def average_per_class(folds: Iterable[Iterable[FloatArray]]) -> FloatArray:
    """Average each class's score over videos, then runs, then folds.

    Args:
        folds: For each fold, a `[video_count, num_classes]` array for each run.

    Returns:
        A `[num_classes]` array, NaN for a class that no video defines.
    """
    return np.asarray(average_over_runs_and_folds(map(nanmean, runs) for runs in folds))
