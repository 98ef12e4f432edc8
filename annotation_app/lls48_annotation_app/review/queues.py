"""The review queues.

To add a queue, add one `Queue` to `_QUEUE_DEFINITIONS`. The Queues page, the clip screen and the
URL `/?queue=<name>` need no change. For example:

    Queue(
        name="no_action",
        title="No action",
        description="Labelled clips in which no frame has a triplet.",
        role="reviewer",
        condition=f"status = 'review' AND NOT {_has_attribute('has_triplets')}",
        required_levels=("triplet",),
    )

A condition can use the columns of `clips` (`storage/schema.sql`) and the indexed attributes
(`storage/clip_attributes.py`). If each clip of the queue should also show a warning, which
finalizing acknowledges, define a check in `consistency_checks.py` and use `_fails_check`.

Test the queue in `tests/annotation_app/review/test_queues.py`, and add it to the user guide.
"""

from dataclasses import dataclass

from lls48.errors import InputError
from lls48.schema import LevelName
from lls48_annotation_app.domain.label_errors import LABEL_ERROR_CHECK
from lls48_annotation_app.domain.roles import Role, User
from lls48_annotation_app.review.assignments import AssignmentType
from lls48_annotation_app.review.consistency_checks import CONSISTENCY_CHECKS
from lls48_annotation_app.storage.database import Database


@dataclass(frozen=True, kw_only=True)
class Queue:
    """A filter and an order over the clips of a project."""

    name: str
    """The identifier in URLs and in `queue_cursors`."""
    title: str
    description: str
    role: Role
    """The lowest role that may open the queue."""
    condition: str
    """An SQL condition on a row of `clips`, in which `:user_id` is the current user's ID."""
    sort_key: str | None = None
    """A numeric SQL expression by which clips are sorted, ascending, before their ID."""
    required_levels: tuple[LevelName, ...] = ()
    """The queue is offered only in projects that have all of these levels."""
    avoids_claimed_cases: bool = False
    """Whether to prefer cases in which no other user is working on this queue."""
    shows_label_error: bool = False
    """Whether the clip screen shows the model's most probable label error."""


def _has_attribute(kind: str, value: str | None = None) -> str:
    """Return SQL: the clip has an attribute of `kind`, equal to the SQL `value` if given."""
    value_condition = "" if value is None else f"AND value = {value}"
    return f"""EXISTS (
        SELECT 1 FROM clip_attributes WHERE clip_id = clips.id AND kind = '{kind}' {value_condition}
    )"""


def _is_rated_by_any(user_id_query: str) -> str:
    """Return SQL: a user whom `user_id_query` selects has annotated the clip."""
    return f"""EXISTS (
        SELECT 1 FROM clip_attributes
        WHERE clip_id = clips.id AND kind = 'rater' AND value IN ({user_id_query})
    )"""


def _is_available_for(assignment_type: AssignmentType) -> str:
    """Return SQL: the clip's case is unassigned, or is assigned to the current user."""
    return f"""case_name NOT IN (
        SELECT case_name FROM assignments
        WHERE assignment_type = '{assignment_type}' AND user_id != :user_id
    )"""


def _needs_acknowledgment(check_name: str) -> str:
    """Return SQL: the current user can review the clip, and the warning is unacknowledged."""
    is_acknowledged = _has_attribute(f"acknowledged:{check_name}")
    return f"status != 'hidden' AND NOT {is_acknowledged} AND {_IS_NEW_TO_USER}"


def _fails_check(check_name: str) -> str:
    """Return SQL: the clip violates a consistency check, and the warning is unacknowledged."""
    violations = CONSISTENCY_CHECKS[check_name].query
    return f"id IN (SELECT clip_id FROM ({violations})) AND {_needs_acknowledgment(check_name)}"


_IS_RATED_BY_USER = _has_attribute("rater", ":user_id")
_IS_USER_UNSURE = _has_attribute("unsure_user", ":user_id")
_IS_NEW_TO_USER = f"NOT {_IS_RATED_BY_USER} AND NOT {_IS_USER_UNSURE}"
_HAS_ACTIVE_RATER = _is_rated_by_any("SELECT id FROM users WHERE is_active")
_IS_RATED_BY_ASSIGNED_REVIEWER = _is_rated_by_any("""
    SELECT user_id FROM assignments
    WHERE case_name = clips.case_name AND assignment_type = 'review'
""")
# Nobody could finalize a blind clip that the project's only reviewer has labeled.
_IS_USER_NOT_ONLY_REVIEWER = """(
    (SELECT role = 'annotator' FROM users WHERE users.id = :user_id)
    OR EXISTS (SELECT 1 FROM users WHERE is_active AND role != 'annotator' AND users.id != :user_id)
)"""
_NEEDS_USER_ANNOTATION = f"""
    (status = 'label' OR (status = 'blind' AND {_IS_USER_NOT_ONLY_REVIEWER})) AND {_IS_NEW_TO_USER}
"""

# In order of priority: a user without a saved cursor starts in the first queue that has a clip.
_QUEUE_DEFINITIONS = [
    Queue(
        name="flagged",
        title="Possibly out of body",
        description=(
            "Flagged when the clips were cut. Hide those that show the room, and label the rest."
        ),
        role="annotator",
        condition=f"privacy_flag IS NOT NULL AND {_NEEDS_USER_ANNOTATION}",
    ),
    Queue(
        name="returned",
        title="Returned to you",
        description="A reviewer sent these back with a comment.",
        role="annotator",
        condition=f"""
            status = 'returned' AND NOT {_IS_USER_UNSURE}
            AND ({_IS_RATED_BY_USER} OR (NOT {_HAS_ACTIVE_RATER} AND {_is_available_for("label")}))
        """,
    ),
    Queue(
        name="disagreement",
        title="Disagreements",
        description="Two people labelled these differently, and a third must decide.",
        role="reviewer",
        condition=f"status = 'disagreement' AND {_IS_NEW_TO_USER}",
    ),
    Queue(
        name="review",
        title="To review",
        description="Labelled, and waiting for a reviewer to finalise them.",
        role="reviewer",
        condition=f"""
            status = 'review' AND {_IS_NEW_TO_USER}
            AND ({_is_available_for("review")} OR {_IS_RATED_BY_ASSIGNED_REVIEWER})
        """,
        avoids_claimed_cases=True,
    ),
    Queue(
        name="label",
        title="To label",
        description="Not labelled yet, or waiting for a second, blind label.",
        role="annotator",
        condition=f"""
            {_NEEDS_USER_ANNOTATION} AND ({_is_available_for("label")} OR status = 'blind')
        """,
        avoids_claimed_cases=True,
    ),
    Queue(
        name="unsure",
        title="Unsure",
        description="Somebody could not decide.",
        role="reviewer",
        condition=f"{_has_attribute('unsure_user')} AND NOT {_IS_RATED_BY_USER}",
    ),
    Queue(
        name="backwards",
        title="Going backwards",
        description="The step, or else the phase, is earlier than the one before it.",
        role="reviewer",
        condition=_fails_check("backwards"),
    ),
    Queue(
        name="pair",
        title="Unusual step and task",
        description="The task nearly always belongs to another step.",
        role="reviewer",
        condition=_fails_check("pair"),
        required_levels=("step", "task"),
    ),
    Queue(
        name="rare",
        title="Rare triplets",
        description="A triplet that hardly any other clip has.",
        role="reviewer",
        condition=_fails_check("rare"),
        required_levels=("triplet",),
    ),
    Queue(
        name="doubt",
        title="Likely label errors",
        description="The labels that a model finds least likely come first.",
        role="reviewer",
        condition=f"label_error_score > 0 AND {_needs_acknowledgment(LABEL_ERROR_CHECK)}",
        sort_key="-coalesce(label_error_score, 0)",
        shows_label_error=True,
    ),
    Queue(
        name="all",
        title="All clips",
        description="Every procedure in order.",
        role="annotator",
        condition="status != 'hidden'",
    ),
]
QUEUES = {queue.name: queue for queue in _QUEUE_DEFINITIONS}


def list_queues(db: Database, user: User) -> list[Queue]:
    """Return the queues that the user's role and the project's levels allow, by priority."""
    levels = set(db.vocabulary.levels)
    return [
        queue
        for queue in QUEUES.values()
        if user.has_role(queue.role) and levels.issuperset(queue.required_levels)
    ]


def get_queue(name: str, user: User) -> Queue:
    """Return the queue called `name`.

    Raises:
        InputError: If there is no such queue.
        PermissionDeniedError: If the role of `user` is too low for it.
    """
    if name not in QUEUES:
        raise InputError(f"queue must be one of {', '.join(QUEUES)}, got {name[:100]!r}.")
    user.check_role(QUEUES[name].role)
    return QUEUES[name]


def count_queue_clips(db: Database, user: User, queue: Queue) -> int:
    """Return the number of clips that `queue` holds for `user`."""
    query = f"SELECT count(*) FROM clips WHERE {queue.condition}"
    return int(db.execute(query, {"user_id": user.id}).fetchone()[0])
