"""The append-only audit log: who changed what, when and why. The History page shows it."""

from dataclasses import dataclass
from datetime import UTC, datetime

from lls48_annotation_app.domain.clip_state import ClipState
from lls48_annotation_app.domain.labels import ClipLabels
from lls48_annotation_app.domain.roles import CLI_USER, User
from lls48_annotation_app.storage.database import Database


@dataclass(frozen=True, kw_only=True)
class AuditEvent:
    """One entry of the audit log, as one viewer may see it."""

    id: int
    created_at: str
    user_name: str
    role: str
    action: str
    comment: str
    clip_name: str | None
    labels_before: ClipLabels | None
    labels_after: ClipLabels | None
    was_suggestion_shown: bool
    vocabulary_version: int


def get_utc_timestamp() -> str:
    """Return the current time in the format of the database's TEXT timestamps."""
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S")


def append_event(
    db: Database,
    user: User,
    action: str,
    comment: str = "",
    *,
    clip_id: int | None = None,
    state_before: ClipState | None = None,
    state_after: ClipState | None = None,
    was_suggestion_shown: bool = False,
    undone_event_id: int | None = None,
) -> None:
    """Append an event in the caller's write transaction.

    Args:
        db: The transaction that makes the change.
        user: The actor, whose current role is recorded too.
        action: A state machine action, or the name of an administrative operation.
        comment: The user's comment, or a summary of the operation.
        clip_id: The clip that the event concerns.
        state_before: That clip's state before the change.
        state_after: That clip's state after the change.
        was_suggestion_shown: Whether a model's suggestion was on the user's screen.
        undone_event_id: The event that this one reverts.
    """
    db.execute(
        """
        INSERT INTO audit_log (
            created_at, user_id, role, action, comment, vocabulary_version, clip_id,
            state_before, state_after, was_suggestion_shown, undone_event_id
        ) VALUES (
            :created_at, :user_id, :role, :action, :comment, :vocabulary_version, :clip_id,
            :state_before, :state_after, :was_suggestion_shown, :undone_event_id
        )
        """,
        {
            "created_at": get_utc_timestamp(),
            "user_id": None if user is CLI_USER else user.id,
            "role": user.role,
            "action": action,
            "comment": comment,
            "vocabulary_version": db.vocabulary_version,
            "clip_id": clip_id,
            "state_before": state_before and state_before.model_dump_json(),
            "state_after": state_after and state_after.model_dump_json(),
            "was_suggestion_shown": was_suggestion_shown,
            "undone_event_id": undone_event_id,
        },
    )


def list_events(
    db: Database,
    viewer: User,
    *,
    clip_id: int | None = None,
    user_id: int | None = None,
    clip_name_query: str = "",
    limit: int = 200,
    offset: int = 0,
) -> list[AuditEvent]:
    """List events, newest first.

    Args:
        db: An open transaction.
        viewer: The reader. Other users' labels and comments on a blinded clip are redacted.
        clip_id: Only events of this clip.
        user_id: Only events by this user.
        clip_name_query: Only events of clips whose name contains this text, in any letter case.
        limit: The maximum number of events.
        offset: The number of newer events to skip.
    """
    conditions = ["TRUE"]
    if clip_id:
        conditions.append("clip_id = :clip_id")
    if user_id:
        conditions.append("user_id = :user_id")
    if clip_name_query:
        conditions.append("instr(lower(clips.name), lower(:clip_name_query))")
    rows = db.execute(
        f"""
        SELECT audit_log.*, users.name AS user_name, clips.name AS clip_name, clips.state
        FROM audit_log
        LEFT JOIN users ON users.id = user_id
        LEFT JOIN clips ON clips.id = clip_id
        WHERE {" AND ".join(conditions)}
        ORDER BY audit_log.id DESC LIMIT :limit OFFSET :offset
        """,
        {
            "clip_id": clip_id,
            "user_id": user_id,
            "clip_name_query": clip_name_query,
            "limit": limit,
            "offset": offset,
        },
    )
    events = []
    for row in rows:
        author_id = row["user_id"]
        is_blinded = bool(row["state"]) and ClipState.model_validate_json(row["state"]).is_blinded
        is_redacted = is_blinded and author_id != viewer.id
        event = AuditEvent(
            id=row["id"],
            created_at=row["created_at"],
            user_name=row["user_name"] or CLI_USER.name,
            role=row["role"],
            action=row["action"],
            comment="" if is_redacted else row["comment"],
            clip_name=row["clip_name"],
            labels_before=None if is_redacted else _parse_labels(row["state_before"], author_id),
            labels_after=None if is_redacted else _parse_labels(row["state_after"], author_id),
            was_suggestion_shown=bool(row["was_suggestion_shown"]),
            vocabulary_version=row["vocabulary_version"],
        )
        events.append(event)
    return events


def find_return_comment(db: Database, clip_id: int) -> str | None:
    """Return the comment with which a clip was last returned or reopened."""
    comment: str | None = db.fetch_value(
        """
        SELECT comment FROM audit_log WHERE clip_id = ? AND action IN ('return', 'reopen')
        ORDER BY id DESC
        """,
        clip_id,
    )
    return comment


def _parse_labels(state_json: str | None, author_id: int | None) -> ClipLabels | None:
    """Return the author's annotation in a stored state, or else its consensus or final labels."""
    if state_json is None:
        return None
    state = ClipState.model_validate_json(state_json)
    if state.status == "final":
        return state.labels
    return state.get_rater_labels(author_id) or state.labels
