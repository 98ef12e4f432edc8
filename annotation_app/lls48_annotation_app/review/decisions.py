"""Store drafts and decisions, and undo decisions.

Each operation checks the user's role and the clip's revision inside its write transaction.
"""

from lls48_annotation_app.domain.clip_state import Annotation, ClipState
from lls48_annotation_app.domain.drafts import Draft
from lls48_annotation_app.domain.errors import RevisionConflictError, UndoError
from lls48_annotation_app.domain.labels import ClipLabels, validate_labels
from lls48_annotation_app.domain.roles import User
from lls48_annotation_app.domain.state_machine import (
    BLIND_RATER_COUNT,
    REQUIRED_ROLES,
    Action,
    Choice,
    compute_transition,
)
from lls48_annotation_app.review.consistency_checks import get_warnings
from lls48_annotation_app.storage import audit_log, clips, drafts
from lls48_annotation_app.storage.clips import Clip
from lls48_annotation_app.storage.database import Database
from lls48_annotation_app.storage.project import Project
from lls48_annotation_app.storage.suggestions import load_visible_predictions
from lls48_annotation_app.storage.users import require_role

_SELECT_EFFECTIVE_DECISIONS = f"""
    SELECT * FROM audit_log AS decision
    WHERE action IN {tuple(REQUIRED_ROLES)}
    AND NOT EXISTS (SELECT 1 FROM audit_log WHERE undone_event_id = decision.id)
"""


def save_draft(project: Project, user: User, draft: Draft) -> None:
    """Validate and store a draft, replacing the user's previous one of that clip."""
    with project.begin_write() as db:
        user = require_role(db, user, "annotator")
        clip = clips.load_clip(db, draft.clip_id)
        drafts.store_draft(db, user.id, _validate_draft(db, clip, draft))


def discard_draft(project: Project, user: User, clip_id: int) -> None:
    """Delete the user's draft of a clip."""
    with project.begin_write() as db:
        drafts.delete_draft(db, user.id, clip_id)


def is_draft_stale(clip: Clip, draft: Draft) -> bool:
    """Return whether `clip` was saved after `draft` was started. Blind raters never conflict."""
    return draft.revision != clip.revision and clip.state.status != "blind"


def submit_decision(
    project: Project,
    user: User,
    choice: Choice,
    draft: Draft,
    *,
    include_label_error: bool = False,
) -> Action:
    """Store a user's decision on a clip, with optimistic locking.

    Args:
        project: The project.
        user: The user who decides.
        choice: The button that the user pressed.
        draft: The labels and the comment on the user's screen.
        include_label_error: Whether the model's label error was among the warnings shown.

    Returns:
        The action that `choice` resolved to.

    Raises:
        RevisionConflictError: If the clip was saved after `draft.revision`. The clip is unchanged,
            and the rejected labels are stored as a draft and in the audit log.
        InputError: If `compute_transition` or `validate_labels` rejects the decision.
    """
    with project.begin_write() as db:
        user = require_role(db, user, "annotator")
        clip = clips.load_clip(db, draft.clip_id)
        draft = _validate_draft(db, clip, draft)
        # Hiding protects a patient's privacy, so it overrides any concurrent change.
        if choice == "hide" or not is_draft_stale(clip, draft):
            return apply_decision(
                db, user, clip, choice, draft, include_label_error=include_label_error
            )
        _record_conflict(db, user, clip, draft)
    # Raised after the transaction, so that the record of the conflict is committed.
    raise RevisionConflictError(
        f"{clip.name} is at revision {clip.revision}, but the decision is based on revision "
        f"{draft.revision}. Another user saved it in the meantime."
    )


def apply_decision(
    db: Database,
    user: User,
    clip: Clip,
    choice: Choice,
    draft: Draft,
    *,
    include_label_error: bool,
) -> Action:
    """Apply a decision in the caller's transaction. `draft` must be validated and not stale."""
    old_state = clip.state
    warnings = get_warnings(db, clip, include_label_error=include_label_error)
    action, new_state = compute_transition(
        old_state,
        user,
        choice,
        labels=draft.labels,
        comment=draft.comment,
        shown_checks=tuple(warnings),
    )
    clips.save_clip_state(db, clip, new_state)
    if old_state.status == "blind" and len(new_state.annotations) == BLIND_RATER_COUNT:
        _record_blind_pair(db, clip, new_state)
    drafts.delete_draft(db, user.id, clip.id)
    if choice == "unsure":
        _keep_edits_as_draft(db, user, clip, draft.labels, old_state)
    has_suggestion = bool(load_visible_predictions(db, clip.id, old_state))
    audit_log.append_event(
        db,
        user,
        action,
        draft.comment,
        clip_id=clip.id,
        state_before=old_state,
        state_after=new_state,
        was_suggestion_shown=has_suggestion and choice != "restore",
    )
    return action


def undo_last_decision(project: Project, user: User) -> int:
    """Revert the user's latest decision that is still in effect. Its edits become a draft.

    Returns:
        The ID of the reverted clip.

    Raises:
        UndoError: If there is no such decision, the clip has changed since, or the decision
            completed a blind pair.
        PermissionDeniedError: If the user no longer has the role for that decision.
    """
    with project.begin_write() as db:
        user = require_role(db, user, "annotator")
        query = f"{_SELECT_EFFECTIVE_DECISIONS} AND user_id = ? ORDER BY id DESC"
        event = db.execute(query, (user.id,)).fetchone()
        if event is None:
            raise UndoError("You have no decision to undo.")
        user.check_role(REQUIRED_ROLES[event["action"]])
        clip = clips.load_clip(db, event["clip_id"])
        state_before = ClipState.model_validate_json(event["state_before"])
        state_after = ClipState.model_validate_json(event["state_after"])

        query = f"SELECT EXISTS ({_SELECT_EFFECTIVE_DECISIONS} AND clip_id = ? AND id > ?)"
        has_later_decision = db.fetch_value(query, clip.id, event["id"])
        if clip.state != state_after or has_later_decision:
            raise UndoError(f"Cannot undo your decision on {clip.name}: it has changed since.")
        if state_before.status == "blind" and state_after.status != "blind":
            raise UndoError(
                f"Cannot undo your decision on {clip.name}: both blind annotations are submitted."
            )

        clips.save_clip_state(db, clip, state_before)
        decided_labels = state_after.get_rater_labels(user.id)
        if state_after.status == "final":
            decided_labels = state_after.labels
        if decided_labels:
            _keep_edits_as_draft(db, user, clip, decided_labels, state_before)
        audit_log.append_event(
            db,
            user,
            "undo",
            clip_id=clip.id,
            state_before=state_after,
            state_after=state_before,
            undone_event_id=event["id"],
        )
        return clip.id


def _validate_draft(db: Database, clip: Clip, draft: Draft) -> Draft:
    labels = validate_labels(draft.labels, clip.state.labels, db.vocabulary)
    return draft.model_copy(update={"labels": labels})


def _keep_edits_as_draft(
    db: Database, user: User, clip: Clip, labels: ClipLabels, base_state: ClipState
) -> None:
    """Store `labels` as a draft of the clip's next revision, if they differ from `base_state`."""
    if labels != (base_state.get_rater_labels(user.id) or base_state.labels):
        draft = Draft(clip_id=clip.id, revision=clip.revision + 1, labels=labels)
        drafts.store_draft(db, user.id, draft)


def _record_conflict(db: Database, user: User, clip: Clip, draft: Draft) -> None:
    drafts.store_draft(db, user.id, draft)
    # The audit log shows a user's annotation only in a state that is not final.
    rejected_annotation = Annotation(rater_id=user.id, labels=draft.labels)
    rejected_state = clip.state.replace(status="review", annotations=(rejected_annotation,))
    audit_log.append_event(
        db,
        user,
        "conflict",
        draft.comment,
        clip_id=clip.id,
        state_before=clip.state,
        state_after=rejected_state,
    )


def _record_blind_pair(db: Database, clip: Clip, state: ClipState) -> None:
    first, second = sorted(state.annotations, key=lambda annotation: annotation.rater_id)
    db.execute(
        "INSERT INTO blind_pairs (clip_id, first_annotation, second_annotation) VALUES (?, ?, ?)",
        (clip.id, first.model_dump_json(), second.model_dump_json()),
    )
