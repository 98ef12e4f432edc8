"""A baseline that needs no PyTorch: ridge regression on color histograms."""

import numpy as np
from numpy.typing import NDArray

from lls48.data.dataset import Dataset
from lls48.evaluation.predictions import Predictions
from lls48.frames.cache import CachedFrames
from lls48.frames.image_io import RgbImage
from lls48.schema import Provenance

METHOD_NAME = "colour histogram"
BINS_PER_CHANNEL = 6
L2_PENALTY = 0.05


def predict_from_color_histograms(dataset: Dataset, frames: CachedFrames) -> Predictions:
    """Predict the triplets of each fold with a model that is fitted to the other folds."""
    features = np.ones((len(frames), 1 + BINS_PER_CHANNEL**3))  # Column 0 is the intercept.
    for row in range(len(frames)):
        features[row, 1:] = np.sqrt(_compute_histogram(frames[row]))
    labels = dataset.labels()
    fold_indices = dataset.get_test_fold_indices()
    scores = np.zeros(labels.shape)
    for fold_index in np.unique(fold_indices):
        is_test = fold_indices == fold_index
        train_features = features[~is_test]
        gram_matrix = train_features.T @ train_features + L2_PENALTY * np.eye(features.shape[1])
        weights = np.linalg.solve(gram_matrix, train_features.T @ labels[~is_test])
        scores[is_test] = features[is_test] @ weights
    provenance = Provenance(method=METHOD_NAME, selection_rule="none needed", causal=True)
    return Predictions(dataset.frame_ids, scores.clip(0, 1), provenance=provenance)


def _compute_histogram(image: RgbImage) -> NDArray[np.float64]:
    """Return the fraction of pixels in each bin of a joint RGB histogram."""
    channel_bins = image.astype(int) * BINS_PER_CHANNEL // 256
    joint_bins = channel_bins @ [BINS_PER_CHANNEL**2, BINS_PER_CHANNEL, 1]
    counts = np.bincount(joint_bins.ravel(), minlength=BINS_PER_CHANNEL**3)
    return np.asarray(counts / joint_bins.size)
