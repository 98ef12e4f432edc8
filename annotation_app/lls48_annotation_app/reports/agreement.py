"""Chance-corrected inter-rater agreement, computed from blind annotations only."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from lls48.metrics.types import FloatArray
from lls48.schema import Component, LevelName, Vocabulary
from lls48_annotation_app.domain.clip_state import Annotation
from lls48_annotation_app.storage.database import Database
from lls48_annotation_app.storage.users import load_users

BOOTSTRAP_SAMPLE_COUNT = 1000
BOOTSTRAP_SEED = 0
MIN_CLIPS_FOR_INTERVAL = 10
COMPONENT_TITLES: dict[Component, str] = {"i": "instrument", "v": "verb", "t": "target"}

type Statistic = Literal["kappa", "alpha"]
"""Cohen's kappa, or Krippendorff's alpha with the Jaccard distance."""
type ClassSet = frozenset[int]
type RatedClip = Sequence[tuple[ClassSet, ClassSet]]
"""For each frame, the classes that the first and the second rater chose."""


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """The agreement of two raters on one level or triplet component."""

    rater_names: str
    level: str
    clip_count: int
    identical_fraction: float
    """The fraction of frames with identical labels."""
    statistic: Statistic
    value: float | None
    """`None` if only one label was ever used, so that the expected disagreement is 0."""
    confidence_interval: tuple[float, float] | None
    """The 95% bootstrap interval over clips, if there are `MIN_CLIPS_FOR_INTERVAL`."""


def compute_agreements(db: Database) -> list[Agreement]:
    """Compute each rater pair's agreement on each level, and then on each triplet component."""
    vocabulary = db.vocabulary
    class_mappings = _get_class_mappings(vocabulary)
    agreements = []
    for rater_names, annotation_pairs in sorted(_load_blind_pairs(db).items()):
        for title, (level, class_mapping) in class_mappings.items():
            rated_clips = []
            for first_annotation, second_annotation in annotation_pairs:
                first_sets = _get_class_sets(first_annotation, level, class_mapping)
                second_sets = _get_class_sets(second_annotation, level, class_mapping)
                rated_clips.append(list(zip(first_sets, second_sets, strict=True)))
            statistic: Statistic = "alpha" if vocabulary.is_multi_label(level) else "kappa"
            agreements.append(_compute_agreement(rater_names, title, rated_clips, statistic))
    return agreements


def compute_statistic(
    clips: Sequence[RatedClip], statistic: Statistic, clip_weights: FloatArray
) -> FloatArray:
    """Compute `1 - observed disagreement / expected disagreement` over frames.

    Args:
        clips: Both raters' labels of each clip.
        statistic: Kappa takes each rater's own label distribution, and alpha their pooled one.
        clip_weights: `[sample_count, clip_count]`: how often each sample contains each clip.

    Returns:
        A `[sample_count]` array, with NaN where the expected disagreement is 0.
    """
    labels = list({label for clip in clips for frame in clip for label in frame})
    label_indices = {label: index for index, label in enumerate(labels)}
    distances = _compute_jaccard_distances(labels)
    label_counts = np.zeros((2, len(clips), len(labels)))  # Rater, clip, label.
    clip_distances = np.zeros(len(clips))
    for clip_index, clip in enumerate(clips):
        for first_label, second_label in clip:
            first_index = label_indices[first_label]
            second_index = label_indices[second_label]
            label_counts[0, clip_index, first_index] += 1
            label_counts[1, clip_index, second_index] += 1
            clip_distances[clip_index] += distances[first_index, second_index]

    first_counts, second_counts = clip_weights @ label_counts
    frame_counts = first_counts.sum(axis=1)
    observed = clip_weights @ clip_distances / frame_counts
    if statistic == "kappa":
        expected = (first_counts @ distances * second_counts).sum(axis=1) / frame_counts**2
    else:
        pooled_counts = first_counts + second_counts
        pair_counts = 2 * frame_counts * (2 * frame_counts - 1)
        expected = (pooled_counts @ distances * pooled_counts).sum(axis=1) / pair_counts
    return np.asarray(1 - observed / np.where(expected > 0, expected, np.nan))


def _compute_jaccard_distances(labels: Sequence[ClassSet]) -> FloatArray:
    """Return the `[label_count, label_count]` distances. Two empty sets have distance 0."""
    class_indices = sorted(frozenset[int]().union(*labels))
    multi_hot = np.array([[index in label for index in class_indices] for label in labels], float)
    intersections = multi_hot @ multi_hot.T
    sizes = multi_hot.sum(axis=1)
    unions = sizes[:, None] + sizes - intersections
    return np.asarray((unions - intersections) / unions.clip(min=1))


def _compute_agreement(
    rater_names: str, level: str, clips: Sequence[RatedClip], statistic: Statistic
) -> Agreement:
    clip_count = len(clips)
    bootstrap_weights = np.random.default_rng(BOOTSTRAP_SEED).multinomial(
        clip_count, np.full(clip_count, 1 / clip_count), BOOTSTRAP_SAMPLE_COUNT
    )
    clip_weights = np.vstack([np.ones(clip_count), bootstrap_weights])
    value, *bootstrap_values = compute_statistic(clips, statistic, clip_weights)
    confidence_interval = None
    if np.isfinite(value) and clip_count >= MIN_CLIPS_FOR_INTERVAL:
        lower_bound, upper_bound = np.nanquantile(bootstrap_values, [0.025, 0.975])
        confidence_interval = float(lower_bound), float(upper_bound)
    is_identical = [first == second for clip in clips for first, second in clip]
    return Agreement(
        rater_names=rater_names,
        level=level,
        clip_count=clip_count,
        identical_fraction=float(np.mean(is_identical)),
        statistic=statistic,
        value=float(value) if np.isfinite(value) else None,
        confidence_interval=confidence_interval,
    )


def _load_blind_pairs(db: Database) -> dict[str, list[tuple[Annotation, Annotation]]]:
    """Return the blind annotations of the visible clips, by the two raters' names."""
    users = load_users(db)
    pairs_by_raters = defaultdict(list)
    rows = db.execute(
        """
        SELECT first_annotation, second_annotation
        FROM blind_pairs JOIN clips ON clips.id = clip_id
        WHERE status != 'hidden'
        """
    )
    for row in rows:
        first, second = map(Annotation.model_validate_json, row)
        rater_names = f"{users[first.rater_id].name} and {users[second.rater_id].name}"
        pairs_by_raters[rater_names].append((first, second))
    return pairs_by_raters


def _get_class_mappings(vocabulary: Vocabulary) -> dict[str, tuple[LevelName, Sequence[int]]]:
    """Return, by report title, a level and the index that each of its classes is compared as."""
    mappings: dict[str, tuple[LevelName, Sequence[int]]] = {
        level: (level, range(len(vocabulary.names(level)))) for level in vocabulary.levels
    }
    if vocabulary.actions:
        for component, title in COMPONENT_TITLES.items():
            mappings[title] = "triplet", vocabulary.actions.get_component_indices(component)
    return mappings


def _get_class_sets(
    annotation: Annotation, level: LevelName, class_mapping: Sequence[int]
) -> list[ClassSet]:
    return [
        frozenset(class_mapping[class_index] for class_index in label or ())
        for label in annotation.labels[level]
    ]
