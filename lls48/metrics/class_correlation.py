"""Correlations between true and predicted classes, which reveal a different class numbering.

Each video's mean is subtracted first. A model that is only weak, or that predicts one class for a
whole video, then has no strong correlation under any numbering.
"""

import numpy as np
from numpy.typing import NDArray

from lls48.metrics.types import IndexArray

Float32Array = NDArray[np.float32]

MIN_SUM_OF_SQUARES = 0.1
"""A class whose centered labels have a smaller sum of squares is constant."""

# A vote is a class in a case, whose correlation a renumbering raises by more than the margin.
VOTE_MARGIN = 0.2
MIN_VOTE_COUNT = 8
MIN_VOTE_FRACTION = 0.7

# Predictions that equal the labels after renumbering need no votes from several cases.
EXACT_CORRELATION = 0.98
MIN_EXACT_CLASS_COUNT = 4
MIN_EXACT_FRAME_COUNT = 200


class ClassCorrelations:
    """The correlation of every true class with every predicted class.

    Args:
        y_true: Multi-hot labels of shape `[frame_count, num_classes]`, which are overwritten.
        y_score: Probabilities of the same shape, which are overwritten.
        video_indices: Each frame's video. The frames of a video are consecutive.
        case_indices: Each frame's case. The frames of a case are consecutive.

    Attributes:
        matrix: `matrix[t, p]` is the correlation of true class `t` with predicted class `p`.
        varying_classes: The true classes that vary within some video.
        class_weights: Each true class's fraction of the total variance.
        label_change_count: The effective sample size, since consecutive frames are dependent.
        is_exact: Whether the predictions equal the labels under some numbering.
    """

    def __init__(
        self,
        y_true: Float32Array,
        y_score: Float32Array,
        *,
        video_indices: IndexArray,
        case_indices: IndexArray,
    ) -> None:
        is_label_change = (y_true[1:] != y_true[:-1]).any(axis=1) & (np.diff(video_indices) == 0)
        self.label_change_count = int(is_label_change.sum())
        self._labels = _subtract_video_means(y_true, video_indices)
        self._scores = _subtract_video_means(y_score, video_indices)
        self._case_starts = np.flatnonzero(np.diff(case_indices, prepend=-1))

        label_squares = np.einsum("ij,ij->j", self._labels, self._labels)
        score_squares = np.einsum("ij,ij->j", self._scores, self._scores)
        norms = np.sqrt(np.outer(label_squares, score_squares))
        self.matrix = self._labels.T @ self._scores / np.maximum(norms, 1e-9)
        self.varying_classes = np.flatnonzero(label_squares > MIN_SUM_OF_SQUARES)
        self.class_weights = label_squares / max(float(label_squares.sum()), 1e-9)
        self.is_exact = bool(
            len(self.varying_classes) >= MIN_EXACT_CLASS_COUNT
            and len(y_true) >= MIN_EXACT_FRAME_COUNT
            and self.matrix[self.varying_classes].max(axis=1).min() >= EXACT_CORRELATION
        )

    def compute_mean(self, true_classes: IndexArray, predicted_classes: IndexArray) -> float:
        """Average the correlations of the class pairs, weighted by `class_weights`."""
        correlations = self.matrix[true_classes, predicted_classes]
        return float(np.average(correlations, weights=self.class_weights[true_classes]))

    def count_cases(self, true_classes: IndexArray) -> IndexArray:
        """Count the cases in which each of `true_classes` varies."""
        label_squares = self._sum_by_case(self._labels[:, true_classes] ** 2)
        return np.asarray((label_squares > MIN_SUM_OF_SQUARES).sum(axis=0))

    def is_consistent_across_cases(
        self, true_classes: IndexArray, predicted_classes: IndexArray
    ) -> bool:
        """Return whether the class pairs fit better than the identity mapping in enough cases."""
        if self.is_exact and self.matrix[true_classes, predicted_classes].min() > EXACT_CORRELATION:
            return True
        labels = self._labels[:, true_classes]
        label_squares = self._sum_by_case(labels * labels)

        def correlate_by_case(score_columns: IndexArray) -> Float32Array:
            scores = self._scores[:, score_columns]
            norms = np.sqrt(label_squares * self._sum_by_case(scores * scores))
            return np.asarray(self._sum_by_case(labels * scores) / np.maximum(norms, 1e-9))

        identity_correlations = np.maximum(correlate_by_case(true_classes), 0)
        gains = correlate_by_case(predicted_classes) - identity_correlations
        is_varying = label_squares > MIN_SUM_OF_SQUARES
        votes = (gains > VOTE_MARGIN) & is_varying
        min_vote_count = max(MIN_VOTE_COUNT, MIN_VOTE_FRACTION * is_varying.sum())
        voting_case_count = votes.any(axis=1).sum()
        return bool(votes.sum() >= min_vote_count and voting_case_count > 1)

    def _sum_by_case(self, values: Float32Array) -> Float32Array:
        return np.asarray(np.add.reduceat(values, self._case_starts))


def _subtract_video_means(values: Float32Array, video_indices: IndexArray) -> Float32Array:
    video_starts = np.flatnonzero(np.diff(video_indices, prepend=-1))
    for video_values in np.split(values, video_starts[1:]):
        video_values -= video_values[0].copy()  # A constant column becomes exactly zero.
        video_values -= video_values.mean(axis=0)
    return values
