"""A model's predictions for one clip, and the labels that they suggest."""

import numpy as np
from numpy.typing import NDArray

from lls48.schema import LevelName, Vocabulary
from lls48_annotation_app.domain.labels import FrameLabel

type LogOdds = NDArray[np.float64]
type ClipPredictions = dict[LevelName, LogOdds]
"""For each predicted level, log-odds of shape `[frame_count, num_classes]`."""


def compute_suggested_labels(
    predictions: ClipPredictions, vocabulary: Vocabulary
) -> dict[LevelName, FrameLabel]:
    """Return one label per predicted level, from the log-odds averaged over the clip's frames."""
    suggested_labels: dict[LevelName, FrameLabel] = {}
    for level, log_odds in predictions.items():
        mean_log_odds = log_odds.mean(axis=0)
        if vocabulary.is_multi_label(level):
            suggested_labels[level] = tuple(np.flatnonzero(mean_log_odds >= 0).tolist())
        else:
            suggested_labels[level] = (int(mean_log_odds.argmax()),)
    return suggested_labels
