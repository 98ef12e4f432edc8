"""Metrics that depend only on the order of scores. Arrays are `[num_classes, frame_count]`."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from lls48.metrics.types import BoolArray, FloatArray, IndexArray, ScoreArray

_RANKING_CHUNK_SIZE = 4096


def compute_average_precision(y_true: BoolArray, y_score: ScoreArray) -> FloatArray:
    """Compute each class's non-interpolated average precision (AP).

    AP is the mean, over positive frames, of the precision at that frame's score. Tied scores form
    one threshold, as in scikit-learn.

    Returns:
        A `[num_classes]` array, NaN for a class with no positive frame.
    """
    average_precision = np.full(len(y_true), np.nan)
    for class_index in np.flatnonzero(y_true.any(axis=1)):
        class_scores = y_score[class_index]
        positive_scores = class_scores[y_true[class_index]]
        positive_scores.sort()
        # Frames below the lowest positive pass no threshold, and need no sorting.
        competing_scores = class_scores[class_scores >= positive_scores[0]]
        competing_scores.sort()
        true_positives = len(positive_scores) - positive_scores.searchsorted(positive_scores)
        predicted_positives = len(competing_scores) - competing_scores.searchsorted(positive_scores)
        precisions = true_positives / predicted_positives
        average_precision[class_index] = precisions.sum() / len(precisions)
    return average_precision


def reduce_to_component[Array: NDArray[Any]](
    values: Array, component_indices: Sequence[int]
) -> Array:
    """Derive a component's labels or scores as the maximum over each class's triplets.

    Args:
        values: A `[triplet_count, frame_count]` array of labels or scores.
        component_indices: Each triplet's class index in the component.

    Returns:
        One row for each distinct value of `component_indices`, in ascending order.
    """
    if tuple(component_indices) == tuple(range(len(values))):
        return values
    row_by_class = {index: row for row, index in enumerate(sorted(set(component_indices)))}
    reduced = np.empty((len(row_by_class), values.shape[1]), values.dtype)
    initialized_classes = set()
    for triplet_values, class_index in zip(values, component_indices, strict=True):
        class_values = reduced[row_by_class[class_index]]
        if class_index in initialized_classes:
            np.maximum(class_values, triplet_values, out=class_values)
        else:
            class_values[:] = triplet_values
            initialized_classes.add(class_index)
    return cast(Array, reduced)


def compute_positive_ranks(y_true: BoolArray, y_score: ScoreArray) -> IndexArray:
    """Rank each positive label among its frame's scores. Ties favor the lower class index.

    Returns:
        A zero-based rank for each element of `np.nonzero(y_true)`.
    """
    positive_classes, positive_frames = np.nonzero(y_true)
    class_indices = np.arange(len(y_true))[:, None]
    ranks = np.empty(len(positive_classes), np.int64)
    for start in range(0, len(ranks), _RANKING_CHUNK_SIZE):
        chunk = slice(start, start + _RANKING_CHUNK_SIZE)
        frame_scores = y_score[:, positive_frames[chunk]]
        positive_scores = y_score[positive_classes[chunk], positive_frames[chunk]]
        wins_tie = (frame_scores == positive_scores) & (class_indices < positive_classes[chunk])
        ranks[chunk] = ((frame_scores > positive_scores) | wins_tie).sum(axis=0)
    return ranks
