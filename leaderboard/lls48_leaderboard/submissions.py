"""Accept a prediction file: select its track, enforce the limits, score it and store it."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple

from lls48.datasets import open_dataset
from lls48.datasets.parsing.conventions import ConventionError
from lls48.errors import InputError
from lls48.evaluation.prediction_readers import is_keyed_by_video, resolve_prediction_path
from lls48.schema import Provenance
from lls48.utils.files import write_atomically
from lls48.utils.hashing import hash_file
from lls48.utils.storage_errors import attribute_write_errors
from lls48.utils.text import format_count
from lls48_leaderboard.board import Board, Track, TrackSpec
from lls48_leaderboard.errors import FileTooLargeError, QuotaExceededError
from lls48_leaderboard.rankings import build_ranking_tables, build_submission_response
from lls48_leaderboard.schema import MAX_TEXT_LENGTH, Entry, SubmissionMetadata, SubmissionResponse
from lls48_leaderboard.scoring import read_submission, score_predictions

type Clock = Callable[[], datetime]
"""A function that returns the current time in UTC."""

_PARQUET_MAGIC = b"PAR1"
_CONVENTION_ADVICE = (
    "Submit a table with the template's frame IDs and the dataset's class indices. If the indices "
    "are already correct, pass the dataset's class names as lls48.Predictions(..., classes=...)."
)


class Submission(NamedTuple):
    """The entry for a submitted file, and whether the track did not have it before."""

    entry: Entry
    is_new: bool


def get_utc_now() -> datetime:
    """Return the system time. This is the default `Clock`."""
    return datetime.now(UTC)


def submit_to_board(
    board: Board,
    path: Path,
    metadata: SubmissionMetadata,
    *,
    track_name: str | None = None,
    data_directory: Path | None = None,
    split: str | None = None,
) -> SubmissionResponse:
    """Select a track of a local board, submit a file to it, and return the entry's ranks.

    Without `track_name`, the track is found or created from a dataset if `data_directory` or
    `split` is set, or if the board has no track. Otherwise it is the board's only track. A track
    that is created for a rejected file is deleted again.

    Args:
        board: The board.
        path: A prediction file, a run's directory, or a directory with a file for each video.
        metadata: The submitter's declarations.
        track_name: A prefix of an existing track's name.
        data_directory: The dataset with the labels. `None` is the default of `open_dataset`.
        split: The dataset's split. `None` is its default split.

    Raises:
        ConfigurationError: If the arguments do not select exactly one track.
        InputError: If `submit_predictions` rejects the file.
    """
    with _select_track(board, track_name, data_directory, split) as track:
        entry, is_new = submit_predictions(board, track, path, metadata)
    return build_submission_response(build_ranking_tables(board), track, entry, is_new=is_new)


def submit_predictions(
    board: Board,
    track: Track,
    path: Path,
    metadata: SubmissionMetadata,
    *,
    is_upload: bool = False,
    clock: Clock = get_utc_now,
) -> Submission:
    """Validate, score and store a prediction file. Submitting the same file again adds nothing.

    Args:
        board: The board.
        track: One of its current tracks.
        path: A prediction file, a run's directory, or a directory with a file for each video.
        metadata: The submitter's declarations. `is_causal` and `selection_rule` default to the
            file's provenance.
        is_upload: Whether the submission counts against the quota of `metadata.team`.
        clock: Gives the entry's time and the quota's day.

    Raises:
        FileTooLargeError: If the file exceeds the board's size limit.
        QuotaExceededError: If `is_upload` and the team has used its daily quota.
        InputError: If the file is invalid, or `track` was replaced.
    """
    if track.record.replaced_by:
        raise InputError(
            f"The labels of the track {track.name} were corrected. Submit to the track "
            f"{track.record.replaced_by}."
        )
    with tempfile.TemporaryDirectory() as temporary_directory:
        try:
            snapshot_path = _create_snapshot(board, track, path, Path(temporary_directory))
            return _add_entry(
                board, track, snapshot_path, metadata, is_upload=is_upload, clock=clock
            )
        except ConventionError as error:
            # Its hint names options of `evaluate`, which a submission does not have.
            raise ConventionError(f"{error} {_CONVENTION_ADVICE}") from None


def check_file_size(board: Board, size_bytes: int) -> None:
    """Raise `FileTooLargeError` if `size_bytes` exceeds the board's limit."""
    if size_bytes > board.config.max_bytes:
        raise FileTooLargeError(
            f"The file is larger than this board's limit of {board.config.max_megabytes} MB. "
            "Parquet is several times smaller than CSV."
        )


def _select_track(
    board: Board, track_name: str | None, data_directory: Path | None, split: str | None
) -> AbstractContextManager[Track]:
    if not track_name and (data_directory or split or not board.list_tracks()):
        spec = TrackSpec.from_dataset(open_dataset(data_directory), split)
        return board.add_track_provisionally(spec)
    return nullcontext(board.get_track(track_name))


def _create_snapshot(board: Board, track: Track, path: Path, temporary_directory: Path) -> Path:
    """Copy the predictions, so that the bytes that are scored are the bytes that are stored."""
    path = resolve_prediction_path(path)
    if not path.is_dir():
        check_file_size(board, path.stat().st_size)
    if is_keyed_by_video(path):  # File names identify its frames, and are not stored.
        snapshot_path = temporary_directory / "predictions.parquet"
        read_submission(board, track.dataset, path).write(snapshot_path)
        return snapshot_path
    snapshot_path = temporary_directory / path.name
    with attribute_write_errors(temporary_directory.parent):
        shutil.copyfile(path, snapshot_path)
    return snapshot_path


def _add_entry(
    board: Board,
    track: Track,
    path: Path,
    metadata: SubmissionMetadata,
    *,
    is_upload: bool,
    clock: Clock,
) -> Submission:
    sha256 = hash_file(path)
    if entry := _find_entry(track, sha256):
        return Submission(entry, is_new=False)
    if is_upload:
        _check_quota(board, metadata.team, clock().date())
    predictions = read_submission(board, track.dataset, path)
    result, bootstrap_by_level = score_predictions(board, track, predictions)

    # Scoring does not hold the lock, so the checks are repeated under it.
    with board.lock():
        if entry := _find_entry(track, sha256):
            return Submission(entry, is_new=False)
        submitted_at = clock()
        if is_upload:
            _check_quota(board, metadata.team, submitted_at.date())
        if all(current.name != track.name for current in board.list_tracks()):
            raise InputError(
                f"The labels of the track {track.name} were corrected during scoring. Submit again."
            )
        entry = Entry(
            sha256=sha256,
            file_path=f"files/{sha256}{_detect_extension(path)}",
            submitted_at=submitted_at,
            is_upload=is_upload,
            metadata=_apply_provenance_defaults(metadata, result.provenance),
            result=result,
            bootstrap_by_level=bootstrap_by_level,
        )
        with write_atomically(board.directory / entry.file_path) as temporary_path:
            shutil.copyfile(path, temporary_path)
        track.write_entry(entry)  # This write commits the submission.
    return Submission(entry, is_new=True)


def _find_entry(track: Track, sha256: str) -> Entry | None:
    return next((entry for entry in track.list_entries() if entry.sha256 == sha256), None)


def _check_quota(board: Board, team: str | None, day: date) -> None:
    """Count the stored entries, because a crash could make a separate counter inconsistent."""
    # Rescoring copies an entry to another track with the same checksum and time.
    uploads = {
        (entry.sha256, entry.submitted_at)
        for track in board.list_tracks(include_replaced=True)
        for entry in track.list_entries()
        if entry.is_upload and entry.metadata.team == team and entry.submitted_at.date() == day
    }
    quota = board.config.daily_quota
    if len(uploads) >= quota:
        raise QuotaExceededError(
            f"Your team has used its quota of {format_count(quota, 'submission')} for {day} (UTC)."
        )


def _detect_extension(path: Path) -> str:
    with path.open("rb") as file:
        if file.read(len(_PARQUET_MAGIC)) == _PARQUET_MAGIC:
            return ".parquet"
    return ".csv.gz" if path.suffix == ".gz" else ".csv"


def _apply_provenance_defaults(
    metadata: SubmissionMetadata, provenance: Provenance
) -> SubmissionMetadata:
    selection_rule = provenance.selection_rule
    if selection_rule:
        selection_rule = "".join(filter(str.isprintable, selection_rule))[:MAX_TEXT_LENGTH]
    defaults = {"is_causal": provenance.causal, "selection_rule": selection_rule}
    declared = metadata.model_dump(by_alias=False, exclude_none=True)
    return SubmissionMetadata.model_validate(defaults | declared)
