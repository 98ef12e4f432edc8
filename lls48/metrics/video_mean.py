"""The main metrics as single numbers, which are averaged over videos."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lls48.metrics.aggregation import nanmean
from lls48.metrics.ranking import compute_average_precision
from lls48.metrics.types import BoolArray, FloatArray, ScoreArray


def compute_ap_by_video(
    y_true: BoolArray, y_score: ScoreArray, videos: Sequence[slice]
) -> FloatArray:
    """Compute the average precision of each class within each video.

    Args:
        y_true: `[num_classes, frame_count]` labels.
        y_score: Scores of the same shape.
        videos: The frames of each video.

    Returns:
        `[video_count, num_classes]`, with NaN where a video has no positive frame of a class.
    """
    return np.array(
        [compute_average_precision(y_true[:, video], y_score[:, video]) for video in videos]
    )


def compute_video_map(y_true: BoolArray, y_score: ScoreArray, videos: Sequence[slice]) -> float:
    """Average `compute_ap_by_video` over videos and then over classes, ignoring NaN."""
    return float(nanmean(nanmean(compute_ap_by_video(y_true, y_score, videos))))


def compute_video_accuracy(
    y_true: NDArray[np.int64], y_pred: NDArray[np.int64], videos: Sequence[slice]
) -> float:
    """Compute the mean over videos of the accuracy of `[frame_count]` class indices."""
    is_correct = y_true == y_pred
    return float(np.mean([is_correct[video].mean() for video in videos]))
