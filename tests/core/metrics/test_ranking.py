"""Ranking metrics against scikit-learn and hand calculation."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from lls48.metrics.ranking import (
    compute_average_precision,
    compute_positive_ranks,
    reduce_to_component,
)


@pytest.mark.parametrize("seed", range(9))
def test_average_precision_equals_scikit_learn_with_ties(seed):
    rng = np.random.default_rng(seed)
    frame_count = rng.integers(1, 80)
    y_true = rng.random((12, frame_count)) < rng.random((12, 1)) ** 2
    y_score = rng.normal(y_true, 1).round(seed % 3)
    expected = [
        average_precision_score(labels, scores) if labels.any() else np.nan
        for labels, scores in zip(y_true, y_score, strict=True)
    ]
    np.testing.assert_allclose(compute_average_precision(y_true, y_score), expected, atol=1e-12)


def test_average_precision_equals_hand_calculation():
    y_true = np.array([[1, 0, 1, 0]], bool)
    assert compute_average_precision(y_true, np.array([[0.9, 0.8, 0.7, 0.1]])) == (1 + 2 / 3) / 2
    assert compute_average_precision(y_true, np.full((1, 4), 0.5)) == 0.5


def test_reduce_to_component_takes_maximum_of_negative_scores():
    scores = np.array([[-3.0, 1.0], [5.0, 5.0], [-2.0, 0.0]])
    assert reduce_to_component(scores, [7, 2, 7]).tolist() == [[5, 5], [-2, 1]]


def test_positive_ranks_break_ties_by_class_index():
    y_true = np.array([[0], [1], [1]], bool)
    assert compute_positive_ranks(y_true, np.array([[0.5], [0.5], [0.9]])).tolist() == [2, 0]
