import numpy as np
import pytest

from lls48_baselines.postprocessing.smoothing import compute_moving_average, smooth_exponentially


@pytest.mark.parametrize(
    ("window", "expected"),
    [(2, [0, 1.5, 4.5, 9, 5]), (3, [1.5, 3, 4.5, 5, 5]), ("clip", [3, 3, 3, 5, 5])],
)
def test_moving_average_stays_within_segments(window, expected):
    scores = np.array([[0.0], [3], [6], [9], [1]])
    smoothed = compute_moving_average(scores, [slice(0, 3), slice(3, 5)], window)
    assert smoothed.ravel().tolist() == expected


@pytest.mark.parametrize("is_causal", [False, True])
def test_exponential_smoothing_is_a_weighted_mean_within_each_segment(is_causal):
    scores = np.random.default_rng(0).random((9, 2))
    rows = np.arange(9)
    lags = rows[:, None] - rows
    is_same_segment = (rows[:, None] < 4) == (rows < 4)
    weights = np.exp(-abs(lags) / 3) * is_same_segment
    if is_causal:
        weights[lags < 0] = 0
    smoothed = smooth_exponentially(scores, [slice(0, 4), slice(4, 9)], 3, is_causal=is_causal)
    np.testing.assert_allclose(smoothed, weights @ scores / weights.sum(1, keepdims=True))
