"""Search class correlations for an offset or a permutation that fits better than the identity."""

from dataclasses import dataclass

import numpy as np

from lls48.datasets.parsing.conventions import Renumbering
from lls48.metrics.class_correlation import MIN_EXACT_CLASS_COUNT, ClassCorrelations, Float32Array

MIN_OFFSET_CORRELATION = 0.25
MIN_OFFSET_Z_SCORE = 2
MIN_OFFSET_TO_BEST_RATIO = 0.75
"""The correlation under an offset, relative to that of each class's best match."""

# For each class of a permutation, which arises by chance more easily than an offset.
MIN_SINGLE_LABEL_CORRELATION = 0.55
MIN_MULTI_LABEL_CORRELATION = 0.35
MIN_CASES_PER_CLASS = 3

MAX_IDENTITY_RATIO = 0.35
"""The correlation as numbered, relative to that after renumbering."""
NEGLIGIBLE_CLASS_WEIGHT = 0.05


@dataclass(frozen=True, kw_only=True)
class Misnumbering:
    """Evidence that predictions need `renumbering`."""

    renumbering: Renumbering
    identity_correlation: float
    renumbered_correlation: float
    """Both correlations are means over the affected classes."""
    is_conclusive: bool
    """False if too few cases show it to rule out a model error."""


def detect_offset(
    correlations: ClassCorrelations, offset: int, *, is_multi_label: bool
) -> Misnumbering | None:
    """Test whether adding `offset` to the predicted class indices fits the labels far better."""
    matrix = correlations.matrix
    true_classes = correlations.varying_classes
    predicted_classes = (true_classes - offset) % len(matrix)
    identity_correlation = correlations.compute_mean(true_classes, true_classes)
    offset_correlation = correlations.compute_mean(true_classes, predicted_classes)
    if offset_correlation < MIN_OFFSET_CORRELATION:
        return None
    if identity_correlation > MAX_IDENTITY_RATIO * offset_correlation:
        return None
    # A model that is early or late for ordered phases still fits the last or the first.
    end_correlation = matrix.diagonal()[true_classes[[0, -1]]].max()
    if not is_multi_label and end_correlation >= MIN_OFFSET_CORRELATION:
        return None
    # An order such as 0, 1, 10, 2, 3 is an offset for most classes, but not for all.
    best_correlation = correlations.compute_mean(true_classes, matrix[true_classes].argmax(axis=1))
    if offset_correlation < MIN_OFFSET_TO_BEST_RATIO * best_correlation:
        return None
    z_score = offset_correlation * np.sqrt(correlations.label_change_count)
    is_above_noise = correlations.is_exact or bool(z_score >= MIN_OFFSET_Z_SCORE)
    return Misnumbering(
        renumbering=Renumbering(offset=offset),
        identity_correlation=identity_correlation,
        renumbered_correlation=offset_correlation,
        is_conclusive=is_above_noise
        and correlations.is_consistent_across_cases(true_classes, predicted_classes),
    )


def detect_permutation(
    correlations: ClassCorrelations, *, is_multi_label: bool, is_strict: bool
) -> Misnumbering | None:
    """Search for a permutation of the predicted classes that fits the labels far better.

    Only a strict search, which ignores the correlations that noise could produce, is conclusive.
    """
    mapping, unmoved_count = _match_classes(
        correlations, is_multi_label=is_multi_label, is_strict=is_strict
    )
    # A model can mistake one class for another, but rarely also does the reverse. So only cycles
    # count, unless most classes moved and the rest are too rare to close the cycles.
    is_mostly_moved = len(mapping) >= max(MIN_EXACT_CLASS_COUNT, 2 * unmoved_count)
    requires_cycles = not (is_mostly_moved and (correlations.is_exact or is_multi_label))
    if requires_cycles:
        mapping = _select_cycles(mapping)
    if not mapping:
        return None
    predicted_classes = np.array(list(mapping))
    true_classes = np.array(list(mapping.values()))
    renumbered_correlation = correlations.compute_mean(true_classes, predicted_classes)

    # A misnumbered model fits the remaining classes too. One that confuses all neighbors does not.
    remaining_classes = np.setdiff1d(correlations.varying_classes, true_classes)
    remaining_weight = correlations.class_weights[remaining_classes].sum()
    if requires_cycles and remaining_weight > NEGLIGIBLE_CLASS_WEIGHT:
        remaining_correlation = correlations.compute_mean(remaining_classes, remaining_classes)
        if remaining_correlation < renumbered_correlation / 2:
            return None

    permutation = _complete_permutation(mapping, correlations.matrix)
    return Misnumbering(
        renumbering=Renumbering(pairs=tuple(sorted(permutation.items()))),
        identity_correlation=correlations.compute_mean(true_classes, true_classes),
        renumbered_correlation=renumbered_correlation,
        is_conclusive=is_strict
        and correlations.is_consistent_across_cases(true_classes, predicted_classes),
    )


def _match_classes(
    correlations: ClassCorrelations, *, is_multi_label: bool, is_strict: bool
) -> tuple[dict[int, int], int]:
    """Find mutual best matches: the true class of each moved class, and the unmoved count."""
    matrix = correlations.matrix
    true_classes = correlations.varying_classes
    best_predicted = matrix[true_classes].argmax(axis=1)
    best_true = true_classes[matrix[true_classes].argmax(axis=0)]
    best_correlations = matrix[true_classes, best_predicted]
    threshold = MIN_MULTI_LABEL_CORRELATION if is_multi_label else MIN_SINGLE_LABEL_CORRELATION
    is_match = (best_true[best_predicted] == true_classes) & (best_correlations >= threshold)
    diagonal = matrix.diagonal()
    identity_correlations = np.maximum(diagonal[true_classes], diagonal[best_predicted])
    is_moved = is_match & (identity_correlations <= MAX_IDENTITY_RATIO * best_correlations)
    if is_strict and is_moved.any() and not correlations.is_exact:
        # One standard error above the largest of `matrix.size` correlations of pure noise.
        min_z_score = np.sqrt(2 * np.log(matrix.size)) + 1
        is_moved &= best_correlations * np.sqrt(correlations.label_change_count) >= min_z_score
        is_moved &= correlations.count_cases(true_classes) >= MIN_CASES_PER_CLASS
    pairs = zip(best_predicted[is_moved].tolist(), true_classes[is_moved].tolist(), strict=True)
    return dict(pairs), int((is_match & (best_predicted == true_classes)).sum())


def _select_cycles(mapping: dict[int, int]) -> dict[int, int]:
    while path_starts := mapping.keys() - set(mapping.values()):
        mapping = {
            source: target for source, target in mapping.items() if source not in path_starts
        }
    return mapping


def _complete_permutation(mapping: dict[int, int], matrix: Float32Array) -> dict[int, int]:
    """Pair the classes that `mapping` leaves unmatched, by their remaining correlations."""
    permutation = dict(mapping)
    unmatched_sources = sorted(set(mapping.values()) - mapping.keys())
    unmatched_targets = sorted(mapping.keys() - set(mapping.values()))
    for source in sorted(unmatched_sources, key=lambda source: -matrix[:, source].max()):
        permutation[source] = unmatched_targets.pop(int(matrix[unmatched_targets, source].argmax()))
    return permutation
