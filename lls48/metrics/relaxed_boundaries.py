"""Cholec80's relaxed-boundary metrics, which tolerate errors near a phase transition."""

from typing import Literal

import numpy as np

from lls48.metrics.aggregation import MetricValue, average_class_wise, average_over_videos, nanmean
from lls48.metrics.segmental import SequenceLayout
from lls48.metrics.types import BoolArray, FloatArray, IndexArray

RelaxedVariant = Literal["legacy", "corrected"]
"""`legacy` reproduces the reference MATLAB script. `corrected` fixes its indexing bug."""
RELAXED_VARIANTS: tuple[RelaxedVariant, ...] = ("legacy", "corrected")

TOLERANCE_SECONDS = 10 - 1e-6
MAX_PHASE_LAG = np.array([1, 1, 1, 1, 1, 2, 2])
"""By true phase: how many phases a prediction may lag after the phase starts."""
MAX_PHASE_LEAD = np.array([1, 1, 1, 2, 2, 2, 2])
"""By true phase: how many phases a prediction may lead before the phase ends."""
PHASE_COUNT = len(MAX_PHASE_LAG)


def compute_relaxed_metrics(
    y_true: IndexArray, y_pred: IndexArray, layout: SequenceLayout, variant: RelaxedVariant
) -> dict[str, MetricValue]:
    """Compute relaxed `accuracy`, `precision`, `recall` and `jaccard` of per-frame phases."""
    is_correct = compute_correct_mask(y_true, y_pred, layout, variant)
    video_indices = layout.video_indices
    accuracy = np.bincount(video_indices, is_correct) / np.bincount(video_indices)
    metrics = {"accuracy": average_over_videos(accuracy)}
    for name, ratio in compute_relaxed_ratios(y_true, y_pred, is_correct, video_indices).items():
        clipped_ratio = np.minimum(ratio, 1)
        # As in the script, a phase that no video has leaves all but precision undefined.
        if name != "precision" and np.isnan(nanmean(clipped_ratio)).any():
            metrics[name] = MetricValue(np.nan)
        else:
            metrics[name] = average_class_wise(clipped_ratio)
    return metrics


def compute_correct_mask(
    y_true: IndexArray, y_pred: IndexArray, layout: SequenceLayout, variant: RelaxedVariant
) -> BoolArray:
    """Mark the frames that count as correct. A gap is not a transition, and has no tolerance."""
    times = layout.times
    follows_gap = np.append(layout.segment_start_mask & ~layout.video_start_mask, False)
    event_starts = np.flatnonzero(layout.segment_start_mask | (np.diff(y_true, prepend=-1) != 0))
    event_stops = np.append(event_starts[1:], len(y_true))

    is_correct: BoolArray = y_pred == y_true
    error_frames = np.flatnonzero(~is_correct)
    error_events = event_starts.searchsorted(error_frames, "right") - 1
    true_phases = y_true[error_frames]
    phase_errors = y_pred[error_frames] - true_phases
    is_tolerated_lag = (
        (times[error_frames] - times[event_starts[error_events]] < TOLERANCE_SECONDS)
        & ~follows_gap[event_starts[error_events]]
        & (phase_errors < 0)
        & (-phase_errors <= MAX_PHASE_LAG[true_phases])
    )
    is_tolerated_lead = (
        (times[event_stops[error_events] - 1] - times[error_frames] < TOLERANCE_SECONDS)
        & ~follows_gap[event_stops[error_events]]
        & (phase_errors > 0)
        & (phase_errors <= MAX_PHASE_LEAD[true_phases])
    )
    is_correct[error_frames[is_tolerated_lag]] = True

    frame_shifts = np.zeros(len(event_starts), int)
    if variant == "legacy":
        # The script tests the last frames of a phase, but applies the mask to its first frames.
        for event in np.unique(error_events[is_tolerated_lead]):
            event_times = times[event_starts[event] : event_stops[event]]
            window_start_time = event_times[-1] - TOLERANCE_SECONDS
            frame_shifts[event] = event_times.searchsorted(window_start_time, "right")
    is_correct[(error_frames - frame_shifts[error_events])[is_tolerated_lead]] = True
    return is_correct


def compute_relaxed_ratios(
    y_true: IndexArray, y_pred: IndexArray, is_correct: BoolArray, video_indices: IndexArray
) -> dict[str, FloatArray]:
    """Compute `precision`, `recall` and `jaccard` as `[video_count, PHASE_COUNT]` arrays.

    A tolerated frame is a true positive of two phases, so a ratio can exceed 1.
    """
    shape = (video_indices[-1] + 1, PHASE_COUNT, PHASE_COUNT, 2)
    flat_indices = ((video_indices * PHASE_COUNT + y_true) * PHASE_COUNT + y_pred) * 2 + is_correct
    confusion = np.bincount(flat_indices, minlength=np.prod(shape)).reshape(shape)
    support = confusion.sum(axis=(2, 3))
    predicted_positives = confusion.sum(axis=(1, 3))
    correct_confusion = confusion[..., 1]
    exact_matches = correct_confusion.diagonal(axis1=1, axis2=2)
    correct_counts = correct_confusion.sum(axis=2) + correct_confusion.sum(axis=1) - exact_matches
    true_positives = np.where(support > 0, correct_counts, np.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        return {
            "precision": true_positives / predicted_positives,
            "recall": true_positives / support,
            "jaccard": true_positives / (support + predicted_positives - exact_matches),
        }
