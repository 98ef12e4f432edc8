"""Temporal smoothing of per-frame scores. No filter crosses the boundary of a segment."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from lls48.data.dataset import Dataset
from lls48.errors import ConfigurationError
from lls48.metrics.types import FloatArray

SmoothingWindow = int | Literal["clip"]
"""The length of a moving average in frames, or `clip` for the mean of the whole clip."""


def check_smoothing_window(window: SmoothingWindow, dataset: Dataset) -> None:
    """Raise `ConfigurationError` if `window` is `clip` and `dataset` has no clips."""
    if window == "clip" and not dataset.has_clips:
        raise ConfigurationError(
            f"smooth='clip' needs a dataset of clips, and {dataset.name} has none. "
            "Train with a window length, such as smooth=5."
        )


def compute_moving_average(
    scores: FloatArray, segment_slices: Sequence[slice], window: SmoothingWindow
) -> FloatArray:
    """Return the centered moving average of `[frames, classes]` scores within each segment.

    A window of even length has one more frame before its center than after it.
    """
    if window == 1:
        return scores
    smoothed = np.empty_like(scores)
    for segment in segment_slices:
        segment_scores = scores[segment]
        if window == "clip":
            smoothed[segment] = segment_scores.mean(axis=0)
            continue
        for row, center in enumerate(segment_scores):
            neighbors = segment_scores[max(0, row - window // 2) : row + (window + 1) // 2]
            # Averaging the differences from the center keeps equal scores exactly equal.
            smoothed[segment.start + row] = center + (neighbors - center).mean(axis=0)
    return smoothed


def smooth_exponentially(
    scores: FloatArray, segment_slices: Sequence[slice], time_constant: float, *, is_causal: bool
) -> FloatArray:
    """Return the exponentially weighted moving average of scores within each segment.

    Args:
        scores: `[frames, classes]`.
        segment_slices: The rows of each segment.
        time_constant: The distance in frames at which a weight falls to 1/e. 0 disables smoothing.
        is_causal: Whether to use only the current and earlier frames.
    """
    if not time_constant:
        return scores
    decay = np.exp(-1 / time_constant)
    # The column of ones accumulates the sum of the weights.
    values = np.column_stack([scores, np.ones(len(scores))])
    past_sums = values.copy()
    future_sums = np.zeros_like(values)
    # `scipy.signal.lfilter` gives the same result, but importing it takes longer than these loops.
    for segment in segment_slices:
        for row in range(segment.start + 1, segment.stop):
            past_sums[row] += decay * past_sums[row - 1]
        if not is_causal:
            for row in reversed(range(segment.start, segment.stop - 1)):
                future_sums[row] = decay * (values[row + 1] + future_sums[row + 1])
    sums = past_sums + future_sums
    return np.asarray(sums[:, :-1] / sums[:, -1:])
