"""A hidden Markov model (HMM) over the classes of a single-label level, such as phases."""

from statistics import median

import numpy as np
import torch
from torch import Tensor, nn

from lls48.metrics.types import FloatArray
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.types import IndexArray

PSEUDOCOUNT = 1e-3
"""The count of a transition, or of a first or last class, that never occurs in training."""
ARBITRARY_BOUNDARY_PROBABILITY = 0.1
"""The probability that a recording starts or ends in a uniformly random class."""
POSITION_BIN_COUNT = 32
POSITION_BANDWIDTH = 0.15
"""The standard deviation of the position prior's Gaussian kernel, as a fraction of a video."""
POSITION_FALLBACK_PROBABILITY = 0.03
"""The weight of the overall class prior in the position prior."""
MIN_WHOLE_VIDEO_FRACTIONS = (0.75, 0.5, 0.15)
"""The fraction of the median training length that a video needs to count as a whole operation,
if 0, 1 or 2 of its boundaries are typical of one."""

# How a frame follows its predecessor. The first two index `transition_matrices`.
_WITHIN_CLIP = 0
_ACROSS_GAP = 1
_VIDEO_START = -1


class HiddenMarkovModel(nn.Module):
    """An HMM whose parameters are label counts and whose emissions are a frame model's outputs.

    Attributes:
        class_prior: `[classes]` frequencies.
        transition_matrices: `[2, classes, classes]` probabilities of the next frame's class:
            within a clip, and across a gap between clips.
        boundary_probabilities: `[2, classes]` for a video's first frame, and for its last.
        position_prior: `[POSITION_BIN_COUNT, classes]` frequencies at evenly spaced relative
            positions in a video.
        median_frame_count: The median length of the training videos. If it is 0, every video is
            decoded as a whole operation.
    """

    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.class_prior = nn.Buffer(torch.zeros(num_classes))
        self.transition_matrices = nn.Buffer(torch.zeros(2, num_classes, num_classes))
        self.boundary_probabilities = nn.Buffer(torch.zeros(2, num_classes))
        self.position_prior = nn.Buffer(torch.zeros(POSITION_BIN_COUNT, num_classes))
        self.median_frame_count = nn.Buffer(torch.zeros(()))

    def fit(self, one_hot: Tensor, frames: FrameSequence) -> None:
        """Estimate all parameters from `[frames, classes]` labels. An unlabeled row is all zero."""
        num_classes = one_hot.shape[1]
        video_lengths = [video.stop - video.start for video in frames.video_slices]
        self.median_frame_count.fill_(median(video_lengths))
        self.class_prior[:] = _normalize(one_hot.sum(0) + 1)

        counts = _count_transitions(one_hot, frames) + torch.eye(num_classes) + PSEUDOCOUNT
        # Any class may follow a gap, even if the training videos have no gaps.
        counts[_ACROSS_GAP] += self.class_prior
        self.transition_matrices[:] = _normalize(counts)

        boundary_rows = [[video.start, video.stop - 1] for video in frames.video_slices]
        boundary_counts = one_hot[torch.tensor(boundary_rows)].sum(0) + PSEUDOCOUNT
        observed = (1 - ARBITRARY_BOUNDARY_PROBABILITY) * _normalize(boundary_counts)
        self.boundary_probabilities[:] = observed + ARBITRARY_BOUNDARY_PROBABILITY / num_classes

        self.position_prior[:] = self._estimate_position_prior(one_hot, video_lengths)

    def _estimate_position_prior(self, one_hot: Tensor, video_lengths: list[int]) -> Tensor:
        positions = torch.cat([torch.linspace(0, 1, length) for length in video_lengths])
        bin_centers = torch.linspace(0, 1, POSITION_BIN_COUNT)
        distances = (bin_centers[:, None] - positions) / POSITION_BANDWIDTH
        imputed_labels = torch.where(one_hot.any(1, keepdim=True), one_hot, self.class_prior)
        frequencies = _normalize((-(distances**2) / 2).exp() @ imputed_labels + 1e-9)
        fallback = POSITION_FALLBACK_PROBABILITY * self.class_prior
        return (1 - POSITION_FALLBACK_PROBABILITY) * frequencies + fallback

    def decode(
        self,
        log_probabilities: FloatArray,
        frames: FrameSequence,
        *,
        emission_weight: float,
        position_weight: float,
        is_causal: bool,
    ) -> FloatArray:
        """Return the `[frames, classes]` posterior probabilities.

        Args:
            log_probabilities: The frame model's `[frames, classes]` predictions.
            frames: The frames of the rows. Each video is decoded separately.
            emission_weight: The exponent of each frame's likelihood.
            position_weight: The exponent of the position prior, which causal decoding omits.
            is_causal: Whether to condition on past frames only (filtering), and not on the whole
                video (forward-backward smoothing).
        """
        matrices = self.transition_matrices.double().numpy()
        transition_types = _get_transition_types(frames)
        posteriors = []
        for video in frames.video_slices:
            transitions = [matrices[index] for index in transition_types[video][1:]]
            emissions = log_probabilities[video]
            if is_causal:
                posterior = self._filter_video(emissions, transitions, emission_weight)
            else:
                posterior = self._smooth_video(
                    emissions, transitions, emission_weight, position_weight
                )
            posteriors.append(posterior)
        return np.concatenate(posteriors)

    def _filter_video(
        self, log_probabilities: FloatArray, transitions: list[FloatArray], emission_weight: float
    ) -> FloatArray:
        # The HMM has its own prior, so the frame model's is divided out.
        log_prior = np.log(self.class_prior.double().numpy())
        likelihoods = _exponentiate(emission_weight * (log_probabilities - log_prior))
        initial = self.boundary_probabilities[0].double().numpy()
        return _normalize(_run_forward_pass(initial, transitions, likelihoods) * likelihoods)

    def _smooth_video(
        self,
        log_probabilities: FloatArray,
        transitions: list[FloatArray],
        emission_weight: float,
        position_weight: float,
    ) -> FloatArray:
        """Decode as a whole operation, unless the length and boundaries suggest an excerpt."""
        frame_count = len(log_probabilities)
        class_prior = self.class_prior.double().numpy()
        initial, final = self.boundary_probabilities.double().numpy()

        # Without a position prior, dividing out the class prior would favor rare classes.
        uniform = np.full_like(class_prior, 1 / len(class_prior))
        excerpt_posteriors = _run_forward_backward(
            uniform, uniform, transitions, emission_weight * log_probabilities
        )
        has_typical_start = excerpt_posteriors[0] @ (initial / class_prior) > 1
        has_typical_end = excerpt_posteriors[-1] @ (final / class_prior) > 1
        min_fraction = MIN_WHOLE_VIDEO_FRACTIONS[int(has_typical_start) + int(has_typical_end)]
        if frame_count < min_fraction * self.median_frame_count:
            return excerpt_posteriors

        bin_indices = np.linspace(0, POSITION_BIN_COUNT - 1, frame_count).round().astype(int)
        position_prior = self.position_prior.double().numpy()[bin_indices]
        position_terms = position_weight * np.log(position_prior / class_prior)
        log_likelihoods = log_probabilities - np.log(class_prior) + position_terms
        return _run_forward_backward(initial, final, transitions, emission_weight * log_likelihoods)


def _run_forward_backward(
    initial: FloatArray,
    final: FloatArray,
    transitions: list[FloatArray],
    log_likelihoods: FloatArray,
) -> FloatArray:
    likelihoods = _exponentiate(log_likelihoods)
    forward = _run_forward_pass(initial, transitions, likelihoods) * likelihoods
    reversed_transitions = [matrix.T for matrix in reversed(transitions)]
    backward = _run_forward_pass(final, reversed_transitions, likelihoods[::-1])[::-1]
    return _normalize(forward * backward)


def _run_forward_pass(
    initial: FloatArray, transitions: list[FloatArray], likelihoods: FloatArray
) -> FloatArray:
    """Return each frame's class distribution given the earlier frames, but not itself."""
    predictions = [initial]
    for matrix, likelihood in zip(transitions, likelihoods[:-1], strict=True):
        belief = predictions[-1] * likelihood
        predictions.append(belief @ matrix / belief.sum())
    return np.array(predictions)


def _exponentiate(log_likelihoods: FloatArray) -> FloatArray:
    """Return likelihoods that are scaled to a maximum of 1 in each frame."""
    return np.asarray(np.exp(log_likelihoods - log_likelihoods.max(1, keepdims=True)))


def _count_transitions(one_hot: Tensor, frames: FrameSequence) -> Tensor:
    """Count the transitions between consecutive labeled frames of a video, by transition type."""
    transition_types = _get_transition_types(frames)
    labeled_rows = np.flatnonzero(one_hot.any(1))
    video_indices = (transition_types == _VIDEO_START).cumsum()[labeled_rows]
    clip_indices = (transition_types != _WITHIN_CLIP).cumsum()[labeled_rows]
    is_same_video = np.diff(video_indices) == 0
    is_same_clip = np.diff(clip_indices) == 0
    classes = one_hot.argmax(1).numpy()[labeled_rows]
    sources = classes[:-1]
    destinations = classes[1:]

    num_classes = one_hot.shape[1]
    counts = np.zeros((2, num_classes, num_classes))
    matrix_indices = np.where(is_same_clip, _WITHIN_CLIP, _ACROSS_GAP)
    np.add.at(counts, (matrix_indices, sources, destinations), is_same_video)
    # Within a clip, a class is assumed to last until the next labeled frame.
    unlabeled_counts = np.diff(labeled_rows) - 1
    np.add.at(counts[_WITHIN_CLIP], (sources, sources), is_same_clip * unlabeled_counts)
    return torch.from_numpy(counts)


def _get_transition_types(frames: FrameSequence) -> IndexArray:
    transition_types = np.full(len(frames), _WITHIN_CLIP, np.int64)
    transition_types[[segment.start for segment in frames.segment_slices]] = _ACROSS_GAP
    transition_types[[video.start for video in frames.video_slices]] = _VIDEO_START
    return transition_types


def _normalize[Array: (Tensor, FloatArray)](counts: Array) -> Array:
    fractions: Array = counts / counts.sum(-1)[..., None]
    return fractions
