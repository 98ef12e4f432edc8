"""Segmental F1 against a literal implementation of its definition."""

from itertools import groupby, pairwise

import numpy as np
import pytest

from lls48.metrics.segmental import compute_segment_f1


def list_event_frames(is_positive):
    groups = groupby(range(len(is_positive)), key=lambda frame: is_positive[frame])
    return [set(frames) for is_event, frames in groups if is_event]


def compute_reference_f1(y_true, y_pred, segment_start_mask, iou_threshold):
    true_positives = 0
    false_positives = 0
    false_negatives = 0
    for start, stop in pairwise([*np.flatnonzero(segment_start_mask), len(segment_start_mask)]):
        for labels, predictions in zip(y_true[:, start:stop], y_pred[:, start:stop], strict=True):
            true_events = list_event_frames(labels)
            matched_events = set()
            for event in list_event_frames(predictions):
                ious = [len(event & frames) / len(event | frames) for frames in true_events]
                if ious and max(ious) >= iou_threshold and np.argmax(ious) not in matched_events:
                    matched_events.add(np.argmax(ious))
                else:
                    false_positives += 1
            true_positives += len(matched_events)
            false_negatives += len(true_events) - len(matched_events)
    return 2 * true_positives / (2 * true_positives + false_positives + false_negatives)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("segment_length", [5, 30, 90])
def test_segment_f1_equals_its_definition(seed, segment_length):
    rng = np.random.default_rng([seed, segment_length])
    y_true, y_pred = rng.random((2, 6, 90)) < rng.uniform(0.2, 0.9, (2, 6, 1))
    start_mask = np.arange(90) % segment_length == 0
    thresholds = [0.1, 0.25, 0.5]
    expected = [compute_reference_f1(y_true, y_pred, start_mask, iou) for iou in thresholds]
    assert compute_segment_f1(y_true, y_pred, start_mask, thresholds) == pytest.approx(expected)


def test_segment_f1_splits_events_at_segment_starts():
    y_true = np.ones((1, 10), bool)
    y_pred = np.arange(10)[None] < 5
    assert compute_segment_f1(y_true, y_pred, np.arange(10) % 5 == 0, [0.25]) == [2 / 3]
    assert compute_segment_f1(y_true, y_pred, np.arange(10) == 0, [0.25]) == [1]
