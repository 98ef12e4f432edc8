"""The `clip_attributes` table, a search index over clip states for queues and checks.

A hidden clip has no attributes. Every other clip has these rows:

| `kind`                               | `value`                                                |
|--------------------------------------|--------------------------------------------------------|
| `phase`, `step`, `task` or `triplet` | Each class index in the consensus labels               |
| `has_triplets`                       | 0, if any frame has a triplet                          |
| `rater`                              | The ID of each user who submitted an annotation        |
| `unsure_user`                        | The ID of each user who marked the clip unsure         |
| `acknowledged:<check name>`          | 0, if the clip was finalized with that warning shown   |
| `step_task_pair`                     | `encode_class_pair(step, task)` of each frame          |
| `backward_transition`                | `encode_class_pair(previous, next)` if next < previous |
| `last_ordered_class`                 | The last class at `get_ordered_level`                  |

Triggers keep the number of clips with each attribute in `attribute_counts`.
"""

from collections.abc import Container, Iterator
from itertools import pairwise
from typing import Literal

from lls48.schema import LevelName
from lls48.schema.vocabulary import MAX_CLASSES
from lls48_annotation_app.domain.clip_state import ClipState
from lls48_annotation_app.domain.labels import ClipLabels, get_class_indices
from lls48_annotation_app.storage.database import Database


def encode_class_pair(first_index: int, second_index: int) -> int:
    """Pack two class indices into one attribute value."""
    return first_index * MAX_CLASSES + second_index


def decode_class_pair(value: int) -> tuple[int, int]:
    """Unpack the result of `encode_class_pair`."""
    return divmod(value, MAX_CLASSES)


def get_ordered_level(levels: Container[LevelName]) -> LevelName:
    """Return the level whose class indices are expected never to decrease during a video."""
    return "step" if "step" in levels else "phase"


def index_clip(db: Database, clip_id: int, video: str, state: ClipState) -> None:
    """Replace a clip's attributes. The earlier clips of `video` must already be indexed."""
    db.execute("DELETE FROM clip_attributes WHERE clip_id = ?", (clip_id,))
    if state.status == "hidden":
        return
    attributes = set(_iter_state_attributes(state))
    if class_sequence := _get_ordered_classes(state.labels):
        previous_classes = db.fetch_column(
            "SELECT value FROM clip_attributes WHERE clip_id = ? AND kind = 'last_ordered_class'",
            find_nearest_ordered_clip(db, clip_id, video, "earlier"),
        )
        for previous_class, next_class in pairwise(previous_classes + class_sequence):
            if next_class < previous_class:
                transition = encode_class_pair(previous_class, next_class)
                attributes.add(("backward_transition", transition))
        attributes.add(("last_ordered_class", class_sequence[-1]))
    db.executemany(
        "INSERT INTO clip_attributes (clip_id, kind, value) VALUES (?, ?, ?)",
        [(clip_id, kind, value) for kind, value in attributes],
    )


def find_nearest_ordered_clip(
    db: Database, clip_id: int, video: str, direction: Literal["earlier", "later"]
) -> int | None:
    """Return the ID of the nearest other clip of `video` with a label at the ordered level."""
    operator = ">" if direction == "later" else "<"
    sort_order = "ASC" if direction == "later" else "DESC"
    nearest_clip_id: int | None = db.fetch_value(
        f"""
        SELECT id FROM clips
        WHERE video = ? AND id {operator} ? AND EXISTS (
            SELECT 1 FROM clip_attributes WHERE clip_id = clips.id AND kind = 'last_ordered_class'
        )
        ORDER BY id {sort_order} LIMIT 1
        """,
        video,
        clip_id,
    )
    return nearest_clip_id


def load_highest_classes(db: Database, level: LevelName, clip_ids: range) -> dict[int, int]:
    """Return the highest class index at `level` of each labeled clip in `clip_ids`, by clip ID."""
    # The unary plus makes SQLite scan the ID range instead of the index on `kind`.
    return db.fetch_dict(
        """
        SELECT clip_id, max(value) FROM clip_attributes
        WHERE clip_id >= ? AND clip_id < ? AND +kind = ?
        GROUP BY clip_id
        """,
        clip_ids.start,
        clip_ids.stop,
        level,
    )


def _get_ordered_classes(labels: ClipLabels) -> list[int]:
    frame_labels = labels.get(get_ordered_level(labels), ())
    return [label[0] for label in frame_labels if label and len(label) == 1]


def _iter_state_attributes(state: ClipState) -> Iterator[tuple[str, int]]:
    """Yield the attributes that do not depend on other clips, possibly with duplicates."""
    for annotation in state.annotations:
        yield "rater", annotation.rater_id
    for user_id in state.unsure_user_ids:
        yield "unsure_user", user_id
    for check_name in state.acknowledged_checks:
        yield f"acknowledged:{check_name}", 0
    for level, frame_labels in state.labels.items():
        for class_index in get_class_indices(frame_labels):
            yield level, class_index
    if any(state.labels.get("triplet", ())):
        yield "has_triplets", 0
    step_labels = state.labels.get("step", ())
    task_labels = state.labels.get("task", ())
    for steps, tasks in zip(step_labels, task_labels, strict=False):
        for step in steps or ():
            for task in tasks or ():
                yield "step_task_pair", encode_class_pair(step, task)
