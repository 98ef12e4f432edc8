"""Convert a model's logits to the probabilities of a prediction file."""

import numpy as np
from torch import Tensor

from lls48.metrics.types import FloatArray
from lls48.schema import LevelName
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.data.output_spec import Target
from lls48_baselines.postprocessing.smoothing import SmoothingWindow, compute_moving_average

LevelProbabilities = dict[LevelName, FloatArray]
"""A `[frames, num_classes]` array for each level."""


def compute_probabilities(
    logits: Tensor, target: Target, frames: FrameSequence, window: SmoothingWindow
) -> LevelProbabilities:
    """Convert logits to smoothed class probabilities.

    Args:
        logits: `[frames, outputs]` on the CPU.
        target: The levels that the outputs belong to.
        frames: The frames of the rows, whose segments bound the smoothing.
        window: The moving average's length. 1 disables smoothing.
    """
    probabilities = {}
    for level_target, level_logits in target.split_outputs(logits):
        log_probabilities = compute_log_probabilities(
            level_logits[:, : level_target.num_classes],
            is_single_label=level_target.is_single_label,
        )
        smoothed = compute_moving_average(np.exp(log_probabilities), frames.segment_slices, window)
        probabilities[level_target.level] = smoothed.clip(0, 1)
    return probabilities


def compute_instrument_probabilities(
    logits: Tensor, target: Target, frames: FrameSequence, window: SmoothingWindow
) -> FloatArray:
    """Return the smoothed `[frames, instruments]` probabilities of a triplet model.

    They come from the instrument head, since the triplets' probabilities need not sum to them.
    """
    triplet_count, instrument_count, *_ = target.head_sizes
    instrument_logits = logits[:, triplet_count : triplet_count + instrument_count]
    probabilities = np.exp(compute_log_probabilities(instrument_logits, is_single_label=False))
    return compute_moving_average(probabilities, frames.segment_slices, window)


def compute_log_probabilities(logits: Tensor, *, is_single_label: bool) -> FloatArray:
    """Return the log-softmax or log-sigmoid in float64, since float32 ties when it saturates."""
    # NumPy is used because PyTorch's sigmoid rounds a tensor's last few elements differently.
    values = logits.double().numpy()
    if is_single_label:
        return np.asarray(values - np.logaddexp.reduce(values, axis=1, keepdims=True))
    return np.asarray(-np.logaddexp(0, -values))
