"""Metrics of many resamples at once, as matrix products.

A resample is a row of `case_weights`, which has shape `[resample_count, case_count]` and holds 1
for each case that the resample includes.
"""

import numpy as np

from lls48.metrics.aggregation import nanmean
from lls48.metrics.types import BoolArray, FloatArray, IndexArray, ScoreArray

# Elements in one intermediate array, which should fit in the CPU cache.
_MEAN_CHUNK_SIZE = 2**17
_AP_CHUNK_SIZE = 2**21


def compute_resampled_class_wise_mean(
    values: FloatArray, case_indices: IndexArray, case_weights: FloatArray
) -> FloatArray:
    """Average `values` over each resample's videos, skipping NaN, and then over classes.

    Args:
        values: A `[video_count, num_classes]` array.
        case_indices: Each video's column of `case_weights`.
        case_weights: The resamples.

    Returns:
        A `[resample_count]` array.
    """
    # Classes that occur in the same videos share a divisor, so they are summed beforehand.
    group_masks, group_indices = np.unique(~np.isnan(values), axis=1, return_inverse=True)
    group_membership = np.eye(group_masks.shape[1])[group_indices.ravel()]
    group_totals = np.nan_to_num(values) @ group_membership
    group_sizes = group_membership.sum(axis=0)
    chunk_count = 1 + len(case_weights) * len(group_sizes) // _MEAN_CHUNK_SIZE
    means = []
    for video_weights in np.array_split(case_weights[:, case_indices], chunk_count):
        video_counts = video_weights @ group_masks
        totals = (video_weights @ group_totals / np.maximum(video_counts, 1)).sum(axis=1)
        with np.errstate(invalid="ignore"):
            means.append(totals / (np.minimum(video_counts, 1) @ group_sizes))
    return np.concatenate(means)


def compute_resampled_map(
    y_true: BoolArray, y_score: ScoreArray, case_indices: IndexArray, case_weights: FloatArray
) -> FloatArray:
    """Compute the mAP over the pooled frames of each resample.

    Args:
        y_true: Multi-hot labels of shape `[frame_count, num_classes]`.
        y_score: Scores of the same shape.
        case_indices: Each frame's column of `case_weights`.
        case_weights: The resamples.

    Returns:
        A `[resample_count]` array.
    """
    class_ap = [
        _compute_resampled_ap(labels, scores, case_indices, case_weights)
        for labels, scores in zip(y_true.T, y_score.T, strict=True)
    ]
    return np.asarray(nanmean(class_ap))


def _compute_resampled_ap(
    y_true: BoolArray, y_score: ScoreArray, case_indices: IndexArray, case_weights: FloatArray
) -> FloatArray:
    thresholds = np.unique(y_score[y_true])
    # The first threshold, in descending order, that each frame passes.
    threshold_indices = len(thresholds) - thresholds.searchsorted(y_score, "right")
    shape = (case_weights.shape[1], len(thresholds) + 1)
    positive_histogram = np.zeros(shape)
    np.add.at(positive_histogram, (case_indices[y_true], threshold_indices[y_true]), 1)
    frame_histogram = np.zeros(shape)
    np.add.at(frame_histogram, (case_indices, threshold_indices), 1)
    true_positives = positive_histogram.cumsum(axis=1)
    predicted_positives = frame_histogram.cumsum(axis=1)

    chunk_count = 1 + len(case_weights) * shape[1] // _AP_CHUNK_SIZE
    ap_chunks = []
    for weights in np.array_split(case_weights, chunk_count):
        weighted_precisions = (
            (weights @ positive_histogram)
            * (weights @ true_positives)
            / np.maximum(weights @ predicted_positives, 1)
        )
        with np.errstate(invalid="ignore"):
            ap_chunks.append(weighted_precisions.sum(axis=1) / (weights @ true_positives[:, -1]))
    return np.concatenate(ap_chunks)
