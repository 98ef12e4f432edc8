"""The frames of each clip, and the video file that a clip can be played from.

A frame's `row_id` is the primary key of `frames`: its row index in the dataset, plus 1.
"""

from collections.abc import Iterable
from pathlib import Path

from lls48.datasets.plain import get_clip_path
from lls48.schema.base import is_safe_relative_path
from lls48_annotation_app.domain.clip_names import get_clip_name
from lls48_annotation_app.storage.database import Database
from lls48_annotation_app.storage.project import load_settings

type FrameRow = tuple[str, str | None, str, float]
"""The values of `FRAME_COLUMNS`."""
FRAME_COLUMNS = ("frame_id", "image", "segment", "time")


def insert_frames(db: Database, clip_id: int, rows: Iterable[FrameRow]) -> None:
    """Append a clip's frames. All frames must be inserted in dataset order."""
    db.executemany(
        "INSERT INTO frames (clip_id, frame_id, image, segment, time) VALUES (?, ?, ?, ?, ?)",
        [(clip_id, *row) for row in rows],
    )


def load_frame_times(db: Database, clip_id: int) -> dict[int, float]:
    """Return the time in seconds of each frame of a clip, by row ID and in order."""
    return db.fetch_dict("SELECT id, time FROM frames WHERE clip_id = ? ORDER BY id", clip_id)


def load_frame_clip_ids(db: Database) -> list[int]:
    """Return the clip ID of every frame, in dataset order."""
    return db.fetch_column("SELECT clip_id FROM frames ORDER BY id")


def load_image_paths(db: Database) -> dict[str, str | None]:
    """Return the relative image path of every frame, by the dataset's `frame_id`."""
    return db.fetch_dict("SELECT frame_id, image FROM frames")


def is_frame_hidden(db: Database, row_id: int) -> bool:
    """Return whether the frame belongs to a clip that is marked out of body."""
    query = "SELECT status FROM frames JOIN clips ON clips.id = clip_id WHERE frames.id = ?"
    return bool(db.fetch_value(query, row_id) == "hidden")


def find_video_file(db: Database, clip_id: int) -> Path | None:
    """Return the video file that contains a clip, unless it is missing or has a hidden frame."""
    select_frames = "SELECT segment, image, video FROM frames JOIN clips ON clips.id = clip_id"
    first_frame = db.execute(f"{select_frames} WHERE clip_id = ?", (clip_id,)).fetchone()
    if first_frame is None:
        return None
    clip_name = get_clip_name(first_frame["segment"], first_frame["image"])
    relative_path = get_clip_path(clip_name)
    if not is_safe_relative_path(relative_path):
        return None
    path = Path(load_settings(db).image_root, relative_path)
    if not path.is_file():
        return None
    hidden_frames = db.execute(
        f"{select_frames} WHERE segment = ? AND video = ? AND status = 'hidden'",
        (first_frame["segment"], first_frame["video"]),
    )
    hidden_clip_names = {get_clip_name(row["segment"], row["image"]) for row in hidden_frames}
    return None if clip_name in hidden_clip_names else path
