"""Descriptive statistics of a dataset."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lls48.data.dataset import Dataset
from lls48.schema import LevelName
from lls48.schema.sampling import Sampling

MAX_CLIP_FRAME_COUNT = 60
"""A longer segment is not a clip, but part of a continuous video that has gaps."""
MIN_STEP_SECONDS = 0.01


@dataclass(frozen=True)
class LevelCounts:
    """The frame counts of one label level."""

    labelled_frames: int
    frames_by_class: dict[str, int]


@dataclass(frozen=True)
class SubsetCounts:
    """The case count and frame count of one fold or subset of a split."""

    name: str
    cases: int
    frames: int


@dataclass(frozen=True)
class DatasetSummary:
    """A dataset's metadata and counts. The field names, nested ones too, are `info --json` keys."""

    name: str
    licence: str
    citation: str
    unofficial: str | None
    cases: int
    videos: int
    segments: int
    frames: int
    levels: dict[LevelName, LevelCounts]
    splits: dict[str, list[SubsetCounts]]


def summarize_dataset(dataset: Dataset) -> DatasetSummary:
    """Count the cases, videos, segments and frames of `dataset`, by level and by split."""
    return DatasetSummary(
        name=dataset.name,
        licence=dataset.card.licence,
        citation=dataset.card.citation,
        unofficial=dataset.unofficial_reason,
        cases=len(dataset.cases),
        videos=len(dataset.get_group_slices("video")),
        segments=len(dataset.get_group_slices("segment")),
        frames=len(dataset),
        levels={level: _count_level(dataset, level) for level in dataset.vocabulary.levels},
        splits={split: _count_subsets(dataset, split) for split in dataset.card.splits},
    )


def _count_level(dataset: Dataset, level: LevelName) -> LevelCounts:
    frame_counts = count_class_frames(dataset, level).tolist()
    return LevelCounts(
        labelled_frames=int(dataset.labelled(level).sum()),
        frames_by_class=dict(zip(dataset.vocabulary.names(level), frame_counts, strict=True)),
    )


def _count_subsets(dataset: Dataset, split: str) -> list[SubsetCounts]:
    folds = dataset.folds(split)
    _, definition = dataset.get_split(split)
    if definition.is_cross_validation:
        subsets = {f"fold {fold.index}": fold.test for fold in folds}
    else:
        fold = folds[0]
        subsets = {"train": fold.train, "validation": fold.validation, "test": fold.test}
    return [SubsetCounts(name, len(subset.cases), len(subset)) for name, subset in subsets.items()]


def infer_sampling(dataset: Dataset) -> Sampling:
    """Infer from the frames' times how they were sampled from their videos."""
    times = dataset.table["time"].to_numpy()
    segment_start_mask = dataset.get_group_start_mask("segment")
    frame_intervals = np.diff(times)[~segment_start_mask[1:]]
    median_interval = round(float(np.median(frame_intervals)), 3) if len(frame_intervals) else 1
    step_seconds = max(median_interval, MIN_STEP_SECONDS)
    segment_lengths = np.diff(np.flatnonzero(segment_start_mask), append=len(dataset))
    if not dataset.has_clips or segment_lengths.max() > MAX_CLIP_FRAME_COUNT:
        return Sampling(step=step_seconds)

    is_first_clip = dataset.get_group_start_mask("video")[segment_start_mask]
    clip_intervals = np.diff(times[segment_start_mask])[~is_first_clip[1:]].round(1)
    # The mode, since an omitted clip leaves an interval that is a multiple of the period.
    intervals, counts = np.unique(clip_intervals, return_counts=True)
    clip_length = int(np.median(segment_lengths))
    clip_period = max(intervals[counts.argmax()], clip_length * median_interval)
    return Sampling(step=step_seconds, clips=(clip_length, clip_period))


def get_multi_hot_labels(dataset: Dataset, level: LevelName) -> NDArray[np.bool_]:
    """Return `[frame_count, num_classes]` labels of any level, all false where one is missing."""
    labels = dataset.labels(level)
    if labels.ndim == 2:
        return np.asarray(labels == 1)
    return np.asarray(labels[:, None] == np.arange(len(dataset.vocabulary.names(level))))


def count_class_frames(dataset: Dataset, level: LevelName) -> NDArray[np.int64]:
    """Return the number of frames of each class of `level`, with shape `[num_classes]`."""
    return np.asarray(get_multi_hot_labels(dataset, level).sum(axis=0))


def compute_cooccurrence(
    dataset: Dataset, row_level: LevelName, column_level: LevelName
) -> NDArray[np.int64]:
    """Return a matrix of the frame count of each pair of a `row_level` and a `column_level`."""
    row_labels = get_multi_hot_labels(dataset, row_level).astype(np.float64)
    return np.asarray(row_labels.T @ get_multi_hot_labels(dataset, column_level), np.int64)
