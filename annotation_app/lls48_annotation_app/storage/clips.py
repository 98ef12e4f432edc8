"""Read and write clips. Every write also updates the data that is derived from the state."""

from collections import Counter
from dataclasses import dataclass

from lls48.errors import InputError
from lls48_annotation_app.domain.clip_state import ClipState, ClipStatus
from lls48_annotation_app.domain.label_errors import (
    LABEL_ERROR_CHECK,
    ClassOffsets,
    compute_class_offsets,
    find_label_error,
)
from lls48_annotation_app.domain.labels import ClipLabels
from lls48_annotation_app.storage import suggestions
from lls48_annotation_app.storage.clip_attributes import find_nearest_ordered_clip, index_clip
from lls48_annotation_app.storage.database import Database


@dataclass(frozen=True, kw_only=True)
class Clip:
    """A few consecutive frames that are reviewed together: one row of the `clips` table."""

    id: int
    name: str
    case: str
    video: str
    state: ClipState
    revision: int = 0
    """Incremented by each save."""
    privacy_flag: str | None = None
    """The dataset's reason to suspect a blank or out-of-body frame."""


def query_clips(db: Database, condition: str, *parameters: object) -> list[Clip]:
    """Return the clips that satisfy the SQL `condition`, in order of ID."""
    rows = db.execute(f"SELECT * FROM clips WHERE {condition} ORDER BY id", parameters)
    return [
        Clip(
            id=row["id"],
            name=row["name"],
            case=row["case_name"],
            video=row["video"],
            state=ClipState.model_validate_json(row["state"]),
            revision=row["revision"],
            privacy_flag=row["privacy_flag"],
        )
        for row in rows
    ]


def list_clips(db: Database, status: ClipStatus | None = None) -> list[Clip]:
    """Return all clips, or those with `status`, in order of ID."""
    return query_clips(db, "status = ?", status) if status else query_clips(db, "TRUE")


def load_clip(db: Database, clip_id: int) -> Clip:
    """Return the clip with `clip_id`, or raise `InputError`."""
    matches = query_clips(db, "id = ?", clip_id)
    if not matches:
        raise InputError(f"There is no clip with ID {clip_id}.")
    return matches[0]


def find_neighbor(db: Database, clip: Clip, offset: int) -> Clip | None:
    """Return the clip at `offset` from `clip`, unless it is hidden or in another video."""
    condition = "id = ? AND video = ? AND status != 'hidden'"
    matches = query_clips(db, condition, clip.id + offset, clip.video)
    return matches[0] if matches else None


def list_rated_clips(db: Database, user_id: int, clip_ids: range) -> list[Clip]:
    """Return the visible clips in `clip_ids` that the user has annotated."""
    condition = """
        id >= ? AND id < ?
        AND id IN (SELECT clip_id FROM clip_attributes WHERE kind = 'rater' AND value = ?)
    """
    return query_clips(db, condition, clip_ids.start, clip_ids.stop, user_id)


def load_video_clip_ids(db: Database, video: str) -> range:
    """Return the IDs of the clips of `video`, which are consecutive."""
    query = "SELECT min(id), max(id) FROM clips WHERE video = ?"
    first_id, last_id = db.execute(query, (video,)).fetchone()
    return range(first_id, last_id + 1)


def load_first_clip_ids(db: Database) -> dict[str, int]:
    """Return the ID of the first visible clip of each video, in dataset order."""
    return db.fetch_dict(
        "SELECT video, min(id) FROM clips WHERE status != 'hidden' GROUP BY video ORDER BY min(id)"
    )


def count_clips_by_status(db: Database) -> Counter[ClipStatus]:
    """Return the number of clips with each status."""
    return Counter(db.fetch_dict("SELECT status, count(*) FROM clips GROUP BY status"))


def insert_clip(db: Database, clip: Clip) -> None:
    """Insert a new clip. The clips of a video must be inserted in order."""
    db.execute(
        """
        INSERT INTO clips (id, name, case_name, video, status, state, privacy_flag)
        VALUES (:id, :name, :case_name, :video, :status, :state, :privacy_flag)
        """,
        {
            "id": clip.id,
            "name": clip.name,
            "case_name": clip.case,
            "video": clip.video,
            "status": clip.state.status,
            "state": clip.state.model_dump_json(),
            "privacy_flag": clip.privacy_flag,
        },
    )
    index_clip(db, clip.id, clip.video, clip.state)


def save_clip_state(db: Database, clip: Clip, state: ClipState) -> None:
    """Replace the state of `clip`, and increment its revision."""
    score = _compute_label_error_score(
        db, clip.id, state.labels, suggestions.load_class_offsets(db)
    )
    db.execute(
        """
        UPDATE clips SET revision = revision + 1, status = ?, state = ?, label_error_score = ?
        WHERE id = ?
        """,
        (state.status, state.model_dump_json(), score, clip.id),
    )
    index_clip(db, clip.id, clip.video, state)
    # Whether the next labeled clip has a backward transition depends on this one.
    if next_clip_id := find_nearest_ordered_clip(db, clip.id, clip.video, "later"):
        index_clip(db, next_clip_id, clip.video, load_clip(db, next_clip_id).state)


def refresh_label_error_scores(db: Database) -> None:
    """Recompute the class offsets and every clip's score, after the suggestions have changed."""
    all_clips = list_clips(db)
    for clip in all_clips:
        # An acknowledgment applied to the previous model's warning only.
        if LABEL_ERROR_CHECK in clip.state.acknowledged_checks:
            remaining_checks = tuple(set(clip.state.acknowledged_checks) - {LABEL_ERROR_CHECK})
            save_clip_state(db, clip, clip.state.replace(acknowledged_checks=remaining_checks))
    labeled_predictions = (
        (suggestions.load_predictions(db, clip.id), clip.state.labels) for clip in all_clips
    )
    suggestions.replace_class_offsets(db, compute_class_offsets(labeled_predictions))
    class_offsets = suggestions.load_class_offsets(db)
    rows = [
        (_compute_label_error_score(db, clip.id, clip.state.labels, class_offsets), clip.id)
        for clip in all_clips
    ]
    db.executemany("UPDATE clips SET label_error_score = ? WHERE id = ?", rows)


def _compute_label_error_score(
    db: Database, clip_id: int, labels: ClipLabels, class_offsets: ClassOffsets
) -> float | None:
    label_error = find_label_error(suggestions.load_predictions(db, clip_id), labels, class_offsets)
    return label_error.score if label_error else None
