"""Score all entries again on a new track after the labels or the metrics change."""

from dataclasses import dataclass

import numpy as np

from lls48.data.dataset import Dataset
from lls48.errors import ConfigurationError, InputError
from lls48.evaluation.alignment import find_frame_indices
from lls48.evaluation.predictions import Predictions
from lls48.utils.hashing import hash_file
from lls48.utils.progress import track_progress
from lls48_leaderboard.board import Board, Track, TrackSpec
from lls48_leaderboard.errors import CorruptBoardError
from lls48_leaderboard.schema import Entry
from lls48_leaderboard.scoring import read_submission, score_predictions


@dataclass(frozen=True, kw_only=True)
class RescoringResult:
    """The outcome of `rescore_track`."""

    track: Track
    rescored_count: int
    failures: list[str]
    """For each entry that is not on the new track, its name and the reason."""


def rescore_track(
    board: Board, dataset: Dataset | None = None, track_name: str | None = None
) -> RescoringResult:
    """Replace a track with a new one, and keep the old ranking. An interrupted call resumes.

    Args:
        board: The board.
        dataset: The corrected labels. `None` keeps the labels, for a new protocol version.
        track_name: A prefix of the name of the track to replace, if the board has several.

    Raises:
        ConfigurationError: If the labels and the protocol version are unchanged.
        InputError: If no entry can be scored on the new labels. The board is then unchanged.
    """
    old_track = _select_track_to_replace(board, dataset, track_name)
    spec = TrackSpec.from_dataset(dataset or old_track.dataset, old_track.record.split)
    with board.add_track_provisionally(spec) as new_track:
        if new_track.name == old_track.name:
            raise ConfigurationError(
                f"The track {old_track.name} already has these labels and metrics, so rescoring "
                "would change nothing."
            )
        with board.lock():
            entries = _collect_entries(board, old_track)
            failures = _rescore_entries(board, entries, new_track)
            if entries and len(failures) == len(entries):
                raise InputError(
                    f"No entry can be scored on the new labels, so the track {old_track.name} is "
                    f"unchanged. {failures[0]}"
                )
            new_track.write_replaced_by(None)  # It is an earlier track if a change was reverted.
            old_track.write_replaced_by(new_track.name)
    return RescoringResult(
        track=new_track, rescored_count=len(entries) - len(failures), failures=failures
    )


def _select_track_to_replace(board: Board, dataset: Dataset | None, name: str | None) -> Track:
    """Skip a track that already has the labels of `dataset`, as after an interrupted call."""
    if dataset and not name:
        outdated_tracks = [
            track
            for track in board.list_tracks()
            if track.record.dataset_name == dataset.name
            and board.find_track(TrackSpec.from_dataset(dataset, track.record.split)) != track
        ]
        if len(outdated_tracks) == 1:
            return outdated_tracks[0]
    return board.get_track(name)


def _collect_entries(board: Board, track: Track) -> list[tuple[Track, Entry]]:
    """Return the entries of `track` and of its predecessors, each with its latest track."""
    entries_by_sha256 = {entry.sha256: (track, entry) for entry in track.list_entries()}
    for predecessor in board.list_tracks(include_replaced=True):
        if predecessor.record.replaced_by == track.name:
            for source_track, entry in _collect_entries(board, predecessor):
                entries_by_sha256.setdefault(entry.sha256, (source_track, entry))
    return list(entries_by_sha256.values())


def _rescore_entries(
    board: Board, entries: list[tuple[Track, Entry]], new_track: Track
) -> list[str]:
    """Add `entries` to `new_track`, and return a message for each one that fails."""
    failures = []
    with track_progress("Rescoring", len(entries)) as advance_progress:
        for source_track, entry in entries:
            try:
                if not new_track.get_entry_path(entry.sha256).exists():
                    new_track.write_entry(_rescore_entry(board, entry, source_track, new_track))
            except InputError as error:
                failures.append(f"{entry.metadata.name}: {error}")
            advance_progress(1)
    return failures


def _rescore_entry(board: Board, entry: Entry, old_track: Track, new_track: Track) -> Entry:
    path = board.directory / entry.file_path
    if not path.exists() or hash_file(path) != entry.sha256:
        raise CorruptBoardError(f"{path} is missing or was modified.")
    old_dataset = old_track.dataset
    submitted = read_submission(board, old_dataset, path)
    frame_indices = find_frame_indices(submitted, old_dataset)
    frame_ids = np.array(old_dataset.frame_ids)[frame_indices]
    keep_mask = np.isin(frame_ids, new_track.dataset.frame_ids)  # A correction may remove frames.
    predictions = Predictions.from_levels(
        frame_ids[keep_mask].tolist(),
        {level: values[keep_mask] for level, values in submitted.levels.items()},
        runs=submitted.runs and np.array(submitted.runs)[keep_mask].tolist(),
        fold_models=submitted.fold_models,
        provenance=submitted.provenance,
        # If a case moved to another fold, its predictions are no longer held out.
        folds=old_dataset.get_test_fold_indices(old_track.record.split)[frame_indices[keep_mask]],
        classes={level: old_dataset.vocabulary.names(level) for level in submitted.levels},
        source="The submitted file",
    )
    result, bootstrap_by_level = score_predictions(board, new_track, predictions)
    return entry.model_copy(update={"result": result, "bootstrap_by_level": bootstrap_by_level})
