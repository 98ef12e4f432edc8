"""Match prediction rows to a dataset's frames, and reject any mismatch that would bias a score.

A frame index is a row of the dataset. A row index is a row of the predictions.
"""

from dataclasses import dataclass

import numpy as np

from lls48.data.dataset import Dataset
from lls48.errors import LimitExceededError
from lls48.evaluation.errors import PredictionMismatchError
from lls48.evaluation.predictions import Predictions
from lls48.metrics.segmental import SequenceLayout
from lls48.metrics.types import BoolArray, IndexArray
from lls48.schema import LevelName
from lls48.utils.paths import has_image_extension
from lls48.utils.text import format_count, format_truncated_list

MAX_RUN_COUNT = 1000

_MAX_PATH_DEPTH = 32


@dataclass(frozen=True, kw_only=True)
class FoldAlignment:
    """The prediction rows of one run for every scored frame of one fold."""

    run_name: str
    """Empty if the predictions have no runs."""
    fold_index: int
    frame_indices: IndexArray
    """In ascending order."""
    row_indices: IndexArray
    """The row for each of `frame_indices`."""
    layout: SequenceLayout


def find_frame_indices(predictions: Predictions, dataset: Dataset) -> IndexArray:
    """Find the frame of each prediction row, by its ID or image path, in any letter case.

    Raises:
        PredictionMismatchError: If a row matches no frame of `dataset`.
    """
    if predictions.frame_ids == dataset.frame_ids:
        return np.arange(len(dataset))
    index_by_id = {frame_id.casefold(): index for index, frame_id in enumerate(dataset.frame_ids)}
    frame_indices = np.array(
        [
            index_by_id[name] if name in index_by_id else _match_image_path(name, index_by_id)
            for name in map(str.casefold, predictions.frame_ids)
        ],
        int,
    )
    unknown_rows = np.flatnonzero(frame_indices < 0).tolist()
    if unknown_rows:
        unknown_ids = [repr(predictions.frame_ids[row]) for row in unknown_rows]
        raise PredictionMismatchError(
            f"{predictions.source} has {format_count(len(unknown_ids), 'frame')} that this copy of "
            f"{dataset.name} lacks: {format_truncated_list(unknown_ids)}. The dataset's frame IDs "
            f"have the form {dataset.frame_ids[0]}.",
            hint="Check --data.",
        )
    return frame_indices


def find_omitted_frames(
    predictions: Predictions, frame_indices: IndexArray, dataset: Dataset, split: str
) -> BoolArray:
    """Mark the test frames in a video's last second that a run lacks, though it has earlier ones.

    Many frame extractors drop that second. No run is then scored on it, so runs are comparable.

    Returns:
        A mask over the dataset's frames.
    """
    video_start_mask = dataset.get_group_start_mask("video")
    video_indices = video_start_mask.cumsum() - 1
    times = dataset.table["time"].to_numpy()
    end_times = times[np.append(video_start_mask[1:], True)]
    is_last_second = times > end_times[video_indices] - 1 + 1e-6
    label_masks = np.array([dataset.labelled(level) for level in predictions.levels])
    is_test = dataset.get_test_fold_indices(split) >= 0
    is_optional = is_last_second & is_test & label_masks.any(axis=0)
    # Every level must keep a labeled frame in the video.
    for is_labeled in label_masks:
        has_earlier_label = np.bincount(video_indices, is_labeled & ~is_last_second) > 0
        is_optional &= has_earlier_label[video_indices] | ~is_labeled

    omitted_mask = np.zeros(len(dataset), bool)
    run_names, run_indices = _index_runs(predictions)
    for run_index in range(len(run_names)):
        is_predicted = np.zeros(len(dataset), bool)
        is_predicted[frame_indices[run_indices == run_index]] = True
        is_video_predicted = np.bincount(video_indices, is_predicted) > 0
        omitted_mask |= ~is_predicted & is_optional & is_video_predicted[video_indices]
    return omitted_mask


def align_folds(
    predictions: Predictions,
    frame_indices: IndexArray,
    dataset: Dataset,
    *,
    split: str,
    level: LevelName,
    omitted_mask: BoolArray,
) -> list[FoldAlignment]:
    """Align each run with each fold that it predicts, in order of fold and run.

    Args:
        predictions: The rows to align.
        frame_indices: The result of `find_frame_indices`.
        dataset: The labels.
        split: The split that defines the folds.
        level: Only the frames that are labeled at this level are aligned.
        omitted_mask: Frames of `dataset` to exclude.

    Raises:
        PredictionMismatchError: If a run repeats a frame or covers only part of a fold, if no row
            can be scored, or if the rows' labels or folds contradict the dataset's.
    """
    test_folds = dataset.get_test_fold_indices(split)
    if level == "triplet":
        _check_label_copy(predictions, dataset, frame_indices)
    _check_folds(predictions, test_folds[frame_indices], split)
    scored_folds = np.where(dataset.labelled(level) & ~omitted_mask, test_folds, -1)
    dataset_layout = SequenceLayout(
        video_start_mask=dataset.get_group_start_mask("video"),
        segment_start_mask=dataset.get_group_start_mask("segment"),
        times=dataset.table["time"].to_numpy(),
    )

    alignments = []
    run_names, run_indices = _index_runs(predictions)
    for run_index, run_name in enumerate(run_names):
        source = format_run_source(predictions, run_name)
        run_rows = np.flatnonzero(run_indices == run_index)
        run_frames = frame_indices[run_rows]
        _check_no_duplicates(source, dataset, run_frames)
        row_by_frame = np.full(len(dataset), -1)
        row_by_frame[run_frames] = run_rows
        fold_indices = np.flatnonzero(np.bincount(scored_folds[run_frames] + 1)[1:]).tolist()
        _check_no_missing(source, dataset, np.isin(scored_folds, fold_indices) & (row_by_frame < 0))
        for fold_index in fold_indices:
            fold_frames = np.flatnonzero(scored_folds == fold_index)
            alignments.append(
                FoldAlignment(
                    run_name=run_name,
                    fold_index=fold_index,
                    frame_indices=fold_frames,
                    row_indices=row_by_frame[fold_frames],
                    layout=_select_layout(dataset_layout, fold_frames),
                )
            )
    if not alignments:
        raise PredictionMismatchError(
            f"{predictions.source} has no test frame of the split {split} with a {level} label.",
            hint="Check --split.",
        )
    return sorted(alignments, key=lambda alignment: alignment.fold_index)


def format_run_source(predictions: Predictions, run_name: str) -> str:
    """Name a run as the subject of an error message."""
    return f"{predictions.source}, run {run_name}," if run_name else predictions.source


def _match_image_path(path: str, index_by_id: dict[str, int]) -> int:
    """Return the frame whose ID is the longest suffix of `path` without its extension, or -1."""
    if has_image_extension(path):
        path = path.rpartition(".")[0]
    parts = path.replace("\\", "/").split("/")[-_MAX_PATH_DEPTH:]
    suffixes = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((index_by_id[suffix] for suffix in suffixes if suffix in index_by_id), -1)


def _index_runs(predictions: Predictions) -> tuple[list[str], IndexArray]:
    """Return the sorted run names, and each row's index into them."""
    run_names, run_indices = np.unique(np.array(predictions.runs or [""], str), return_inverse=True)
    if len(run_names) > MAX_RUN_COUNT:
        raise LimitExceededError(
            f"{predictions.source} has {len(run_names):,} runs, but the limit is {MAX_RUN_COUNT:,}."
        )
    return run_names.tolist(), np.broadcast_to(run_indices, len(predictions.frame_ids))


def _select_layout(layout: SequenceLayout, frame_indices: IndexArray) -> SequenceLayout:
    follows_gap = np.diff(frame_indices, prepend=-2) != 1  # An unscored frame ends an event.
    return SequenceLayout(
        video_start_mask=np.diff(layout.video_indices[frame_indices], prepend=-1) != 0,
        segment_start_mask=layout.segment_start_mask[frame_indices] | follows_gap,
        times=layout.times[frame_indices],
    )


def _format_frames(dataset: Dataset, frame_mask: BoolArray) -> str:
    frame_ids = [dataset.frame_ids[index] for index in np.flatnonzero(frame_mask)]
    return f"{format_count(len(frame_ids), 'frame')}: {format_truncated_list(frame_ids)}"


def _check_no_duplicates(source: str, dataset: Dataset, frame_indices: IndexArray) -> None:
    is_duplicate = np.bincount(frame_indices) > 1
    if is_duplicate.any():
        raise PredictionMismatchError(
            f"{source} has more than one row for {_format_frames(dataset, is_duplicate)}. Keep one "
            "row per frame, or distinguish several models with a `run` column."
        )


def _check_no_missing(source: str, dataset: Dataset, is_missing: BoolArray) -> None:
    if is_missing.any():
        raise PredictionMismatchError(
            f"{source} has no row for {_format_frames(dataset, is_missing)}. A fold is scored only "
            "if all its frames are predicted.",
            hint="`lls48 template` lists them.",
        )


def _check_label_copy(
    predictions: Predictions, dataset: Dataset, frame_indices: IndexArray
) -> None:
    if predictions.label_copy is None:
        return
    is_different = (predictions.label_copy != dataset.labels()[frame_indices]).any(axis=1)
    mismatched_rows = np.flatnonzero(is_different & dataset.labelled()[frame_indices])
    if len(mismatched_rows):
        frame_ids = [predictions.frame_ids[row] for row in mismatched_rows.tolist()]
        raise PredictionMismatchError(
            f"{predictions.source} has label columns (tri0, tri1, ...) that differ from the "
            f"dataset's labels in {format_count(len(frame_ids), 'row')}: "
            f"{format_truncated_list(frame_ids)}. Its rows are misaligned, or it was made with "
            "other labels.",
            hint="Check --data.",
        )


def _check_folds(predictions: Predictions, expected_folds: IndexArray, split: str) -> None:
    if predictions.folds is None:
        return
    mismatched_rows = np.flatnonzero((predictions.folds != expected_folds) & (expected_folds >= 0))
    if len(mismatched_rows):
        row = int(mismatched_rows[0])
        stated_fold = predictions.folds[row]
        assignment = f"fold {stated_fold}" if stated_fold >= 0 else "no test set"
        raise PredictionMismatchError(
            f"{predictions.source} disagrees with the split {split} about the fold of "
            f"{format_count(len(mismatched_rows), 'row')}: it assigns "
            f"{predictions.frame_ids[row]} to {assignment}, not fold {expected_folds[row]}. Folds "
            "count from 0, a fixed split has only fold 0, and each frame must be predicted by the "
            "model that held it out.",
            hint="Check --split.",
        )
