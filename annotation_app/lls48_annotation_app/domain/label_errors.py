"""Detect probable label errors, where a model's predictions contradict a clip's labels."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lls48.schema import LevelName
from lls48_annotation_app.domain.labels import ClipLabels, FrameLabel
from lls48_annotation_app.domain.suggestions import ClipPredictions, LogOdds

LABEL_ERROR_CHECK = "doubt"
"""The name of this check in `ClipState.acknowledged_checks`, which is stored."""
MIN_CLIPS_FOR_CLASS_OFFSET = 3

type ClassOffsets = dict[LevelName, LogOdds]
"""For each level, non-negative offsets of shape `[num_classes]`. See `compute_class_offsets`."""


@dataclass(frozen=True, kw_only=True)
class LabelError:
    """One class of one frame on which the model contradicts the label."""

    score: float
    """The model's log-odds against the label, minus the class offset if the class is labeled."""
    level: LevelName
    class_index: int
    frame_index: int
    is_labeled: bool
    """Whether the frame's label contains the class."""
    probability: float
    """The model's probability of the class."""


def compute_class_offsets(
    clips: Iterable[tuple[ClipPredictions, ClipLabels]],
) -> dict[tuple[LevelName, int], float]:
    """Compute how strongly the model usually contradicts each class where it is labeled.

    Subtracting these offsets keeps classes that the model never learned out of the queue.

    Args:
        clips: The predictions and the labels of each clip.

    Returns:
        For each level and class index, the median over clips of the highest log-odds against the
        label. Classes with too few clips, or with a median that is not positive, are omitted.
    """
    scores_by_class = defaultdict(list)
    for predictions, labels in clips:
        for level, log_odds in predictions.items():
            is_labeled = _encode_signs(labels[level], log_odds.shape[1]) > 0
            for class_index in np.flatnonzero(is_labeled.any(axis=0)).tolist():
                labeled_log_odds = log_odds[is_labeled[:, class_index], class_index]
                scores_by_class[level, class_index].append(-labeled_log_odds.min())
    medians = {
        class_key: float(np.median(scores))
        for class_key, scores in scores_by_class.items()
        if len(scores) >= MIN_CLIPS_FOR_CLASS_OFFSET
    }
    return {class_key: median for class_key, median in medians.items() if median > 0}


def find_label_error(
    predictions: ClipPredictions, labels: ClipLabels, class_offsets: ClassOffsets
) -> LabelError | None:
    """Return the clip's highest-scoring label error, or `None` if no score is positive."""
    candidates = []
    for level, log_odds in predictions.items():
        num_classes = log_odds.shape[1]
        signs = _encode_signs(labels[level], num_classes)
        scores = -signs * log_odds - (signs > 0) * class_offsets[level][:num_classes]
        frame_index, class_index = divmod(int(scores.argmax()), num_classes)
        candidate = LabelError(
            score=float(scores[frame_index, class_index]),
            level=level,
            class_index=class_index,
            frame_index=frame_index,
            is_labeled=bool(signs[frame_index, class_index] > 0),
            probability=1 / (1 + np.exp(-log_odds[frame_index, class_index])),
        )
        if candidate.score > 0:
            candidates.append(candidate)
    return max(candidates, key=lambda candidate: candidate.score, default=None)


def _encode_signs(frame_labels: tuple[FrameLabel, ...], num_classes: int) -> NDArray[np.int8]:
    """Return a `[frame_count, num_classes]` array: 1 if present, -1 if absent, 0 if missing."""
    signs = np.zeros((len(frame_labels), num_classes), np.int8)
    for frame_index, label in enumerate(frame_labels):
        if label is not None:
            signs[frame_index] = -1
            # A class that was added after the model was trained has no column.
            signs[frame_index, [index for index in label if index < num_classes]] = 1
    return signs
