"""Export the final clips as an immutable release in the plain layout."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import pyarrow as pa

from lls48.datasets.catalog import CROSS_VALIDATION_SPLIT
from lls48.datasets.plain import CARD_FILE, CHANGES_FILE, MANIFEST_FILE, RATERS_FILE
from lls48.datasets.writer import write_dataset
from lls48.errors import InputError
from lls48.schema import DatasetCard, Split
from lls48.tables import write_table
from lls48.utils.files import write_text
from lls48.utils.hashing import hash_file
from lls48.utils.locking import lock_directory
from lls48.utils.output_directory import check_output_directory
from lls48.utils.text import format_count, format_truncated_list
from lls48_annotation_app.domain.roles import User
from lls48_annotation_app.domain.stored_record import StoredRecord, stored_as
from lls48_annotation_app.exchange.release_changes import (
    Change,
    build_changes_table,
    count_changed_clips,
    list_changes,
)
from lls48_annotation_app.storage import audit_log, clips
from lls48_annotation_app.storage.clips import Clip
from lls48_annotation_app.storage.database import Database
from lls48_annotation_app.storage.dataset_view import load_labeled_dataset
from lls48_annotation_app.storage.project import Project
from lls48_annotation_app.storage.releases import Release, insert_release, list_releases
from lls48_annotation_app.storage.users import require_role

RELEASE_DIRECTORY = "releases"
RELEASE_NOTES_FILE = "release.json"
FOLD_COUNT = 5


class ReleaseNotes(StoredRecord):
    """The content of release.json, which other programs read."""

    format_version: Literal[1] = 1
    number: int
    created_at: Annotated[str, stored_as("at")]
    vocabulary_version: int
    clip_count: Annotated[int, stored_as("clips")]
    excluded_count: Annotated[int, stored_as("left_out")]
    """The number of clips that are not final, or are out of body."""
    previous_sha256: str | None
    """The checksum of the previous release's checksums.json."""
    added_count: Annotated[int, stored_as("added")]
    changed_count: Annotated[int, stored_as("changed")]
    withdrawn_count: Annotated[int, stored_as("withdrawn")]


def export_release(
    project: Project,
    actor: User,
    output_directory: Path | None = None,
    *,
    include_images: bool = True,
) -> tuple[Path, ReleaseNotes]:
    """Export the next release from one snapshot. It appears completely or not at all.

    Args:
        project: The project, in which users may keep working.
        actor: An administrator.
        output_directory: A new or empty directory. The default is the project's
            `releases/<number>`.
        include_images: Copy the frames, as well as the labels.

    Returns:
        The release's directory and its notes.

    Raises:
        PermissionDeniedError: If `actor` is not an administrator.
        InputError: If no clip is final, another export is running, an image fails verification,
            or a clip is hidden during the export.
    """
    release_root = project.directory / RELEASE_DIRECTORY
    with lock_directory(release_root, "exporting", wait=False):
        with project.begin_read() as db:
            require_role(db, actor, "administrator")
            final_clips = clips.list_clips(db, "final")
            if not final_clips:
                raise InputError("No clip is final yet, so there is nothing to release.")
            previous_release = next(reversed(list_releases(db)), None)
            changes = list_changes(db, final_clips)
            notes = _build_notes(db, final_clips, changes, previous_release)
            raters_table = _build_raters_table(db, final_clips)
            dataset = load_labeled_dataset(db, final_clips)
        card = _add_stable_folds(dataset.card, dataset.cases, previous_release)
        dataset = replace(dataset, card=card)

        output_directory = (output_directory or release_root / str(notes.number)).resolve()
        check_output_directory(output_directory)
        staging_directory = output_directory.with_name(f".{output_directory.name}.exporting")
        if (staging_directory / MANIFEST_FILE).exists():
            shutil.rmtree(staging_directory)

        def write_release_files(root: Path) -> list[str]:
            write_text(root / RELEASE_NOTES_FILE, notes.model_dump_json(indent=1) + "\n")
            write_table(root / RATERS_FILE, raters_table)
            write_table(root / CHANGES_FILE, build_changes_table(changes))
            return [RELEASE_NOTES_FILE, RATERS_FILE, CHANGES_FILE]

        write_dataset(
            dataset, staging_directory, images=include_images, write_extra_files=write_release_files
        )
        release = Release(
            number=notes.number,
            created_at=notes.created_at,
            directory=output_directory,
            manifest_sha256=hash_file(staging_directory / MANIFEST_FILE),
            dataset_card=card,
        )
        _commit_release(project, actor, release, final_clips, staging_directory)
    return output_directory, notes


def _commit_release(
    project: Project,
    actor: User,
    release: Release,
    final_clips: Sequence[Clip],
    staging_directory: Path,
) -> None:
    """Record `release` and move its files into `release.directory`, or do neither."""
    with (
        _prepare_publication(staging_directory, release.directory) as publish_files,
        project.begin_write() as db,
    ):
        hidden_clip_ids = {clip.id for clip in clips.list_clips(db, "hidden")}
        if hidden_names := [clip.name for clip in final_clips if clip.id in hidden_clip_ids]:
            shutil.rmtree(staging_directory)
            raise InputError(
                "Clips were marked out of body during the export: "
                f"{format_truncated_list(hidden_names)}. Export again."
            )
        insert_release(db, release, final_clips)
        clip_count = format_count(len(final_clips), "clip")
        summary = f"Release {release.number}: {clip_count}, {release.manifest_sha256}"
        audit_log.append_event(db, require_role(db, actor, "administrator"), "export", summary)
        publish_files()


@contextmanager
def _prepare_publication(
    staging_directory: Path, output_directory: Path
) -> Iterator[Callable[[], None]]:
    """Yield a function that moves the staged files, and move them back if the block then fails.

    The block's commit can fail on a full disk, and an unrecorded release would block its number.
    """
    completed_moves: list[tuple[Path, Path]] = []

    def publish_files() -> None:
        check_output_directory(output_directory)
        moves = [(staging_directory, output_directory)]
        if output_directory.exists():
            # It may hold hidden files. The card moves last, since readers detect a dataset by it.
            paths = sorted(staging_directory.iterdir(), key=lambda path: path.name == CARD_FILE)
            moves = [(path, output_directory / path.name) for path in paths]
        for source, target in moves:
            shutil.move(source, target)
            completed_moves.append((source, target))

    try:
        yield publish_files
    except Exception:
        for source, target in reversed(completed_moves):
            shutil.move(target, source)
        raise
    if staging_directory.exists():
        staging_directory.rmdir()


def _build_notes(
    db: Database,
    final_clips: Sequence[Clip],
    changes: Sequence[Change],
    previous_release: Release | None,
) -> ReleaseNotes:
    return ReleaseNotes(
        number=previous_release.number + 1 if previous_release else 1,
        created_at=audit_log.get_utc_timestamp(),
        vocabulary_version=db.vocabulary_version,
        clip_count=len(final_clips),
        excluded_count=clips.count_clips_by_status(db).total() - len(final_clips),
        previous_sha256=previous_release.manifest_sha256 if previous_release else None,
        added_count=count_changed_clips(changes, "added"),
        changed_count=count_changed_clips(changes, "changed"),
        withdrawn_count=count_changed_clips(changes, "withdrawn"),
    )


def _build_raters_table(db: Database, final_clips: Sequence[Clip]) -> pa.Table:
    """Return the table of raters.csv. It has pseudonyms, and no comments, which may name people."""
    pseudonyms = db.fetch_dict("SELECT id, pseudonym FROM users")
    blind_clip_ids = set(db.fetch_column("SELECT clip_id FROM blind_pairs"))
    rows = []
    for clip in final_clips:
        rater_ids = [annotation.rater_id for annotation in clip.state.annotations]
        row = {
            "clip": clip.name,
            "labelled_by": "|".join(pseudonyms[rater_id] for rater_id in rater_ids),
            "finalised_by": pseudonyms[clip.state.finalizer_id],
            "blind": clip.id in blind_clip_ids,
        }
        rows.append(row)
    return pa.Table.from_pylist(rows)


def _add_stable_folds(
    card: DatasetCard, cases: Sequence[str], previous_release: Release | None
) -> DatasetCard:
    """Give a card without splits cross-validation folds, in which no released case ever moves."""
    if card.splits:
        return card
    folds: list[list[str]] = []
    if previous_release:
        previous_split = previous_release.dataset_card.splits[CROSS_VALIDATION_SPLIT]
        folds = [list(fold) for fold in previous_split.folds]
    folds += [[] for _ in range(FOLD_COUNT - len(folds))]
    for case in cases:
        if not any(case in fold for fold in folds):
            min(folds, key=len).append(case)
    split = Split(folds=tuple(tuple(fold) for fold in folds if fold))
    return card.model_copy(update={"splits": {CROSS_VALIDATION_SPLIT: split}})
