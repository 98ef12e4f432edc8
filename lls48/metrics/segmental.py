"""Segmental F1 and the edit score, which compare predicted events with true events.

An event is a maximal sequence of consecutive frames that have one class. No event crosses the start
of a segment: a clip, or a part of a video between two gaps in the scored frames.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Levenshtein

from lls48.metrics.types import BoolArray, FloatArray, IndexArray

IOU_PERCENTS = (10, 25, 50)
"""The IoU thresholds of the reported segmental F1 scores."""


@dataclass(frozen=True, kw_only=True)
class SequenceLayout:
    """The video boundaries, segment boundaries and times of `[frame_count]` scored frames."""

    video_start_mask: BoolArray
    segment_start_mask: BoolArray
    """True for the first frame of a video or clip, and for a frame that follows a gap."""
    times: FloatArray
    """Seconds from the start of the video."""

    @cached_property
    def video_indices(self) -> IndexArray:
        """The index of each frame's video."""
        return np.asarray(self.video_start_mask.cumsum() - 1)

    @cached_property
    def video_offsets(self) -> IndexArray:
        """The index of each video's first frame, followed by the frame count."""
        return np.append(np.flatnonzero(self.video_start_mask), len(self.video_start_mask))

    @cached_property
    def video_slices(self) -> list[slice]:
        """The frames of each video."""
        return [slice(start, stop) for start, stop in pairwise(self.video_offsets.tolist())]


def compute_segment_f1(
    y_true: BoolArray,
    y_pred: BoolArray,
    segment_start_mask: BoolArray,
    iou_thresholds: Sequence[float],
) -> list[float]:
    """Compute the F1 of events, pooled over the classes of `[num_classes, frame_count]` arrays.

    Returns:
        One score for each of `iou_thresholds`, NaN if neither array has an event.
    """
    true_starts, true_lengths = find_events(y_true, segment_start_mask)
    predicted_starts, predicted_lengths = find_events(y_pred, segment_start_mask)
    event_count = len(true_starts) + len(predicted_starts)
    if not event_count:
        return [np.nan] * len(iou_thresholds)

    # Two events intersect in one interval, so the intersections list every overlapping pair.
    intersection_starts, intersections = find_events(y_true & y_pred, segment_start_mask)
    true_events = true_starts.searchsorted(intersection_starts, "right") - 1
    predicted_events = predicted_starts.searchsorted(intersection_starts, "right") - 1
    unions = true_lengths[true_events] + predicted_lengths[predicted_events] - intersections
    iou = intersections / unions

    # Each predicted event is paired with the true event of highest IoU, the earliest in a tie.
    order = np.lexsort((true_events, -iou, predicted_events))
    best_pairs = order[np.diff(predicted_events[order], prepend=-1) != 0]
    # A true event counts once, however many predicted events are paired with it.
    return [
        2 * len(np.unique(true_events[best_pairs][iou[best_pairs] >= threshold])) / event_count
        for threshold in iou_thresholds
    ]


def find_events(
    multi_hot: BoolArray, segment_start_mask: BoolArray | None = None
) -> tuple[IndexArray, IndexArray]:
    """Find the events of a `[num_classes, frame_count]` array.

    Returns:
        Each event's start as an index into the flattened array, and each event's length.
    """
    continues_event = multi_hot[:, 1:] & multi_hot[:, :-1]
    if segment_start_mask is not None:
        continues_event &= ~segment_start_mask[1:]
    is_first = multi_hot.copy()
    is_first[:, 1:] &= ~continues_event
    is_last = multi_hot.copy()
    is_last[:, :-1] &= ~continues_event
    starts = np.flatnonzero(is_first)
    return starts, np.flatnonzero(is_last) - starts + 1


def compute_edit_scores(
    y_true: IndexArray, y_pred: IndexArray, segment_start_mask: BoolArray
) -> FloatArray:
    """Compute each segment's normalized Levenshtein similarity of true and predicted events."""
    true_sequences = _list_event_classes(y_true, segment_start_mask)
    predicted_sequences = _list_event_classes(y_pred, segment_start_mask)
    similarities = map(Levenshtein.normalized_similarity, true_sequences, predicted_sequences)
    return np.array(list(similarities))


def _list_event_classes(classes: IndexArray, segment_start_mask: BoolArray) -> list[list[int]]:
    """Return the class of each event, grouped by segment."""
    event_start_mask = segment_start_mask | (np.diff(classes, prepend=-1) != 0)
    event_classes = classes[event_start_mask].tolist()
    segment_offsets = np.flatnonzero(segment_start_mask[event_start_mask]).tolist()
    bounds = pairwise([*segment_offsets, len(event_classes)])
    return [event_classes[start:stop] for start, stop in bounds]
