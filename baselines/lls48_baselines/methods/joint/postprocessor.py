"""Convert the frame model's logits to the final logits of every level, without gradient descent."""

from typing import Any, override

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

from lls48.metrics.types import FloatArray
from lls48.schema import Component, LevelName
from lls48_baselines.config import Settings
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.data.labels import FrameLabels
from lls48_baselines.data.output_spec import Target
from lls48_baselines.postprocessing.hmm import HiddenMarkovModel
from lls48_baselines.postprocessing.probabilities import compute_log_probabilities
from lls48_baselines.postprocessing.smoothing import smooth_exponentially
from lls48_baselines.types import ACTION_HEADS

COMPONENT_WEIGHTS: dict[Component, float] = {"i": 1, "v": 0.5, "t": 0.5}
"""Exponents in a triplet's geometric mean, relative to 1 for the triplet head's output."""
CONTEXT_PSEUDOCOUNT = 20
"""Frames of the overall triplet frequencies that are added to each context class's counts."""
MIN_PROBABILITY = 1e-300


class PostprocessConfig(Settings):
    """The hyperparameters of a `Postprocessor`."""

    reach: NonNegativeFloat = 4
    """Time constant of the exponential temporal smoothing of multi-label scores within a clip, in
    frames. 0 disables smoothing."""
    parts: NonNegativeFloat = 1
    """Weight of the instrument, verb and target probabilities in a triplet's score."""
    context: NonNegativeFloat = 0.75
    """Weight of a triplet's frequency in the decoded phase, step or task."""
    evidence: PositiveFloat = 0.6
    """Emission weight: the exponent of each frame's likelihood in hidden Markov model (HMM)
    decoding. It is below 1 because the errors of neighboring frames are correlated."""
    timetable: NonNegativeFloat = 0.5
    """Weight of the position prior in HMM decoding: the frequency of each class at the same
    relative time in the training videos."""


class Postprocessor(nn.Module):
    """Decodes single-label levels with HMMs, smooths multi-label levels, and rescores triplets.

    Attributes:
        hmms: A `HiddenMarkovModel` for each single-label level.
        context_target: For a triplet model, its finest single-label level, if it has one.
        context: `[context classes, triplets]` frequencies, scaled to a maximum of 1 per triplet.
    """

    def __init__(self, target: Target, config: PostprocessConfig, *, causal: bool) -> None:
        super().__init__()
        self.target = target
        self.config = config
        self.causal = causal
        decoded_targets = [level for level in target.each if level.is_single_label]
        self.hmms: Any = nn.ModuleDict(
            {decoded.level: HiddenMarkovModel(decoded.num_classes) for decoded in decoded_targets}
        )
        self.context_target = None
        if decoded_targets and target.level == "triplet":
            self.context_target = decoded_targets[0]
            self.context = nn.Buffer(
                torch.zeros(self.context_target.num_classes, target.num_classes)
            )

    def fit(self, labels: FrameLabels, frames: FrameSequence) -> None:
        """Estimate all buffers from the training labels."""
        labels_by_level = {level.target.level: level for level in labels.level_labels}
        for level, hmm in self.hmms.items():
            hmm.fit(labels_by_level[level].build_targets(), frames)
        if self.context_target:
            self._fit_context(labels, labels_by_level[self.context_target.level])

    def _fit_context(self, triplet_labels: FrameLabels, context_labels: FrameLabels) -> None:
        label_mask = triplet_labels.label_mask
        triplets = torch.from_numpy(triplet_labels.multi_hot)[label_mask].float()
        contexts = context_labels.build_targets()[label_mask]
        overall_frequencies = (triplets.sum(0) + 0.5) / (len(triplets) + 1)
        cooccurrences = contexts.T @ triplets + CONTEXT_PSEUDOCOUNT * overall_frequencies
        frequencies = cooccurrences / (contexts.sum(0)[:, None] + CONTEXT_PSEUDOCOUNT)
        # Without this scaling, a rare triplet could never get a high score.
        self.context[:] = frequencies / frequencies.amax(0)

    @override
    def forward(self, logits: Tensor, frames: FrameSequence) -> Tensor:
        """Return float64 logits of the same `[frames, outputs]` shape, on the CPU."""
        probabilities = {
            level_target.level: self._decode_level(level_target, level_logits, frames)
            for level_target, level_logits in self.target.split_outputs(logits)
        }
        if self.target.level == "triplet":
            triplet_scores = self._score_triplets(probabilities)
            probabilities["triplet"][:, : self.target.num_classes] = triplet_scores
        final_logits = [
            _convert_to_logits(probabilities[level.level], is_single_label=level.is_single_label)
            for level in self.target.each
        ]
        return torch.from_numpy(np.concatenate(final_logits, axis=1))

    def _decode_level(self, target: Target, logits: Tensor, frames: FrameSequence) -> FloatArray:
        log_probabilities = compute_log_probabilities(
            logits, is_single_label=target.is_single_label
        )
        if not target.is_single_label:
            return smooth_exponentially(
                np.exp(log_probabilities),
                frames.segment_slices,
                time_constant=self.config.reach,
                is_causal=self.causal,
            )
        hmm: HiddenMarkovModel = self.hmms[target.level]
        return hmm.decode(
            log_probabilities,
            frames,
            emission_weight=self.config.evidence,
            position_weight=self.config.timetable,
            is_causal=self.causal,
        )

    def _score_triplets(self, probabilities: dict[LevelName, FloatArray]) -> FloatArray:
        """Return a weighted geometric mean, which also ranks rare and unseen triplets."""
        head_ends = np.cumsum(self.target.head_sizes)[:-1]
        head_outputs = np.split(
            np.log(probabilities["triplet"].clip(MIN_PROBABILITY)), head_ends, 1
        )
        log_probabilities = dict(zip(ACTION_HEADS, head_outputs, strict=True))
        weighted_terms = [(1.0, log_probabilities["ivt"])]
        for component, weight in COMPONENT_WEIGHTS.items():
            component_indices = self.target.actions.get_component_indices(component)
            term = log_probabilities[component][:, component_indices]
            weighted_terms.append((self.config.parts * weight, term))
        # The context only discounts a score, so its weight is left out of the normalization.
        total_weight = sum(weight for weight, _ in weighted_terms)
        if self.context_target:
            discounts = probabilities[self.context_target.level] @ self.context.double().numpy()
            weighted_terms.append((self.config.context, np.log(discounts)))
        log_scores = sum(weight / total_weight * term for weight, term in weighted_terms)
        return np.asarray(np.exp(log_scores))


def _convert_to_logits(probabilities: FloatArray, *, is_single_label: bool) -> FloatArray:
    log_probabilities: FloatArray = np.log(probabilities.clip(MIN_PROBABILITY))
    if is_single_label:
        return log_probabilities
    return log_probabilities - np.log((1 - probabilities).clip(MIN_PROBABILITY))
