"""Consistency checks on labels: the clips that violate each one, and its warning."""

from collections.abc import Callable
from dataclasses import dataclass

from lls48.schema.vocabulary import MAX_CLASSES
from lls48.utils.text import format_count
from lls48_annotation_app.domain.label_errors import LABEL_ERROR_CHECK, LabelError, find_label_error
from lls48_annotation_app.storage.clip_attributes import decode_class_pair, get_ordered_level
from lls48_annotation_app.storage.clips import Clip
from lls48_annotation_app.storage.database import Database
from lls48_annotation_app.storage.suggestions import load_class_offsets, load_predictions

MIN_CLIPS_PER_TASK = 10
UNUSUAL_PAIR_RATIO = 20
"""A step and task pair is unusual if it has one clip, or at most 1 in this many of its task's."""
MIN_CLIPS_WITH_TRIPLETS = 50
RARE_TRIPLET_RATIO = 500
"""A triplet is rare if it has one clip, or at most 1 in this many of those with a triplet."""


@dataclass(frozen=True, kw_only=True)
class ConsistencyCheck:
    """A rule over the indexed attributes of `storage/clip_attributes.py`."""

    query: str
    """`_SELECT_ATTRIBUTES` with a WHERE clause that selects the violating attributes."""
    format_warning: Callable[[Database, int, int], str]
    """Takes the attribute's value, and the number of clips that have that value."""


def _select_clip_count(kind: str, value: str) -> str:
    """Return an SQL subquery for the number of clips with an attribute."""
    return f"""(
        SELECT clip_count FROM attribute_counts AS totals
        WHERE totals.kind = '{kind}' AND totals.value = {value}
    )"""


def _format_backward_transition(db: Database, value: int, clip_count: int) -> str:
    previous_class, next_class = decode_class_pair(value)
    level = get_ordered_level(db.vocabulary.levels)
    names = db.vocabulary.names(level)
    return f"The {level} goes backwards, from “{names[previous_class]}” to “{names[next_class]}”."


def _format_unusual_pair(db: Database, value: int, clip_count: int) -> str:
    step_index, task_index = decode_class_pair(value)
    step = db.vocabulary.names("step")[step_index]
    task = db.vocabulary.names("task")[task_index]
    task_clip_count = db.fetch_value(f"SELECT {_select_clip_count('task', '?')}", task_index)
    return f"Only {clip_count} of the {task_clip_count:,} clips of “{task}” are in “{step}”."


def _format_rare_triplet(db: Database, value: int, clip_count: int) -> str:
    triplet = db.vocabulary.names("triplet")[value]
    return f"“{triplet}” is in only {format_count(clip_count, 'clip')}."


_SELECT_ATTRIBUTES = """
    SELECT clip_id, clip_attributes.value, clip_count
    FROM attribute_counts JOIN clip_attributes USING (kind, value)
"""
_TASK_CLIP_COUNT = _select_clip_count("task", f"attribute_counts.value % {MAX_CLASSES}")
_TRIPLET_CLIP_COUNT = _select_clip_count("has_triplets", "0")

CONSISTENCY_CHECKS = {
    "backwards": ConsistencyCheck(
        query=f"{_SELECT_ATTRIBUTES} WHERE kind = 'backward_transition'",
        format_warning=_format_backward_transition,
    ),
    "pair": ConsistencyCheck(
        query=f"""{_SELECT_ATTRIBUTES}
            WHERE kind = 'step_task_pair' AND {_TASK_CLIP_COUNT} >= {MIN_CLIPS_PER_TASK}
            AND clip_count <= max(1, {_TASK_CLIP_COUNT} / {UNUSUAL_PAIR_RATIO})
        """,
        format_warning=_format_unusual_pair,
    ),
    "rare": ConsistencyCheck(
        query=f"""{_SELECT_ATTRIBUTES}
            WHERE kind = 'triplet' AND {_TRIPLET_CLIP_COUNT} >= {MIN_CLIPS_WITH_TRIPLETS}
            AND clip_count <= max(1, {_TRIPLET_CLIP_COUNT} / {RARE_TRIPLET_RATIO})
        """,
        format_warning=_format_rare_triplet,
    ),
}
"""By name. `ClipState.acknowledged_checks` stores the names, so they must not change."""


def get_warnings(db: Database, clip: Clip, *, include_label_error: bool) -> dict[str, list[str]]:
    """Run every check on one clip.

    Args:
        db: An open transaction.
        clip: The clip to check.
        include_label_error: Also report the model's most probable label error. A model
            contradicts something in most clips, so only its own queue shows this.

    Returns:
        The warnings of each violated check, by check name.
    """
    warnings = {}
    for check_name, check in CONSISTENCY_CHECKS.items():
        violations = db.execute(f"{check.query} AND clip_id = ?", (clip.id,)).fetchall()
        if violations:
            warnings[check_name] = [
                check.format_warning(db, row["value"], row["clip_count"]) for row in violations
            ]
    if include_label_error:
        predictions = load_predictions(db, clip.id)
        if label_error := find_label_error(predictions, clip.state.labels, load_class_offsets(db)):
            warnings[LABEL_ERROR_CHECK] = [_format_label_error(db, label_error)]
    return warnings


def _format_label_error(db: Database, error: LabelError) -> str:
    class_name = db.vocabulary.names(error.level)[error.class_index]
    probability = f"{error.probability:.0%}" if error.probability >= 0.01 else "under 1%"
    label_state = "labelled" if error.is_labeled else "not labelled"
    return (
        f"The model gives “{class_name}” {probability} in frame {error.frame_index + 1}, "
        f"where it is {label_state}."
    )
