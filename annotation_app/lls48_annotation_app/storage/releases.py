"""The record of exported releases, and of the labels that each one contains."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from lls48.schema import DatasetCard
from lls48_annotation_app.domain.labels import ClipLabels
from lls48_annotation_app.storage.clips import Clip
from lls48_annotation_app.storage.database import Database

_LABELS_ADAPTER = TypeAdapter[ClipLabels](ClipLabels)


@dataclass(frozen=True, kw_only=True)
class Release:
    """One row of the `releases` table."""

    number: int
    """Counted from 1."""
    created_at: str
    directory: Path
    manifest_sha256: str
    """The checksum of the release's checksums.json."""
    dataset_card: DatasetCard


def list_releases(db: Database) -> list[Release]:
    """Return all releases, oldest first."""
    return [
        Release(
            number=row["number"],
            created_at=row["created_at"],
            directory=Path(row["directory"]),
            manifest_sha256=row["manifest_sha256"],
            dataset_card=DatasetCard.model_validate_json(row["dataset_card"]),
        )
        for row in db.execute("SELECT * FROM releases ORDER BY number")
    ]


def insert_release(db: Database, release: Release, clips: Sequence[Clip]) -> None:
    """Record `release`, and the labels of the `clips` in it."""
    db.execute(
        """
        INSERT INTO releases (number, created_at, directory, manifest_sha256, dataset_card)
        VALUES (:number, :created_at, :directory, :manifest_sha256, :dataset_card)
        """,
        {
            "number": release.number,
            "created_at": release.created_at,
            "directory": str(release.directory),
            "manifest_sha256": release.manifest_sha256,
            "dataset_card": release.dataset_card.model_dump_json(),
        },
    )
    db.executemany(
        "INSERT INTO release_clips (release_number, clip_id, labels) VALUES (?, ?, ?)",
        [
            (release.number, clip.id, _LABELS_ADAPTER.dump_json(clip.state.labels).decode())
            for clip in clips
        ],
    )


def load_last_released_clips(db: Database) -> dict[int, tuple[str, ClipLabels]]:
    """Return the name and the labels of each clip in the latest release, by clip ID."""
    rows = db.execute(
        """
        SELECT clip_id, name, labels FROM release_clips JOIN clips ON clips.id = clip_id
        WHERE release_number = (SELECT max(number) FROM releases)
        ORDER BY clip_id
        """
    )
    return {
        clip_id: (name, _LABELS_ADAPTER.validate_json(labels_json))
        for clip_id, name, labels_json in rows
    }


def find_directories_with_hidden_clips(db: Database) -> list[Path]:
    """Return the directories of the releases that contain a clip that is now hidden."""
    directories = db.fetch_column(
        """
        SELECT directory FROM releases
        WHERE number IN (
            SELECT release_number FROM release_clips JOIN clips ON clips.id = clip_id
            WHERE status = 'hidden'
        )
        ORDER BY number
        """
    )
    return [Path(directory) for directory in directories]
