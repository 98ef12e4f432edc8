"""The transitions of a clip's state, as pure functions.

The usual path is `label` or `blind`, then `review` or `disagreement`, then `final`. A reviewer can
move a labeled clip to `returned`, and any user can move any clip to `hidden`.
"""

from typing import Literal

from lls48_annotation_app.domain.clip_state import (
    UNLABELED_STATUSES,
    Annotation,
    ClipState,
    ClipStatus,
)
from lls48_annotation_app.domain.errors import (
    CommentRequiredError,
    InvalidLabelsError,
    InvalidTransitionError,
    PermissionDeniedError,
)
from lls48_annotation_app.domain.labels import (
    ClipLabels,
    get_incomplete_levels,
    merge_agreed_labels,
)
from lls48_annotation_app.domain.roles import CLI_USER, Role, User

BLIND_RATER_COUNT = 2

type Choice = Literal["accept", "unsure", "return", "hide", "restore"]
"""The button that a user pressed."""
type Action = Literal[
    "submit",
    "finalise",
    "adjudicate",
    "confirm",
    "amend",
    "unsure",
    "return",
    "reopen",
    "hide",
    "restore",
]
"""The transition that a choice resolves to for one user and clip. Stored in the audit log."""

REQUIRED_ROLES: dict[Action, Role] = {
    "submit": "annotator",
    "unsure": "annotator",
    "hide": "annotator",
    "finalise": "reviewer",
    "adjudicate": "reviewer",
    "confirm": "reviewer",
    "amend": "reviewer",
    "return": "reviewer",
    "reopen": "reviewer",
    "restore": "administrator",
}
ACTIONS_REQUIRING_COMMENT: tuple[Action, ...] = ("return", "reopen", "restore", "amend")


def resolve_accept_action(state: ClipState, user: User) -> Action | None:
    """Return the action that accepting performs, or `None` if the clip is read-only for `user`.

    A user never finalizes a clip that they labeled.
    """
    is_rater = state.get_rater_labels(user.id) is not None
    can_finalize = user.has_role("reviewer") and not is_rater
    if state.status in UNLABELED_STATUSES:
        return "submit"
    if state.status == "final":
        return "confirm" if can_finalize else None
    if can_finalize:
        return "adjudicate" if state.has_disagreement else "finalise"
    # A rater who has seen the other annotation could otherwise erase the disagreement.
    return None if state.status == "disagreement" and is_rater else "submit"


def compute_transition(
    state: ClipState,
    user: User,
    choice: Choice,
    *,
    labels: ClipLabels,
    comment: str = "",
    shown_checks: tuple[str, ...] = (),
) -> tuple[Action, ClipState]:
    """Apply a user's choice to a clip's state.

    Args:
        state: The current state.
        user: The user who decides.
        choice: The button that the user pressed.
        labels: The validated labels on the user's screen.
        comment: The user's comment.
        shown_checks: The consistency checks whose warnings were on the screen.

    Returns:
        The action that `choice` resolved to, and the new state.

    Raises:
        PermissionDeniedError: If `user` may not perform the action.
        InvalidTransitionError: If `choice` is not possible in `state.status`.
        InvalidLabelsError: If `choice` is `accept` and the label of any frame is missing.
        CommentRequiredError: If the action requires a comment and `comment` is empty.
    """
    if user is CLI_USER:
        raise PermissionDeniedError("A decision on a clip requires a user account.")
    if (state.status == "hidden") != (choice == "restore"):
        raise InvalidTransitionError(
            f"Cannot apply {choice!r} to a clip whose status is {state.status!r}."
        )
    match choice:
        case "accept":
            action, new_state = _accept_labels(state, user, labels, shown_checks)
        case "unsure":
            action, new_state = _mark_unsure(state, user)
        case "return":
            action, new_state = _return_to_rater(state)
        case "hide":
            action = "hide"
            new_state = state.replace(status="hidden", status_before_hiding=state.status)
        case "restore":
            action = "restore"
            new_state = state.replace(status=state.status_before_hiding, status_before_hiding=None)
    if choice in ("unsure", "return") and labels != state.labels and not state.is_blinded:
        suggested_edit = Annotation(rater_id=user.id, labels=labels)
        new_state = new_state.replace(suggested_edits=(suggested_edit,))
    user.check_role(REQUIRED_ROLES[action])
    if action in ACTIONS_REQUIRING_COMMENT and not comment:
        raise CommentRequiredError(f"The action {action!r} requires a comment with the reason.")
    return action, new_state


def _accept_labels(
    state: ClipState, user: User, labels: ClipLabels, shown_checks: tuple[str, ...]
) -> tuple[Action, ClipState]:
    action = resolve_accept_action(state, user)
    if action is None:
        raise PermissionDeniedError("Only a reviewer who did not label this clip can change it.")
    if incomplete_levels := get_incomplete_levels(labels):
        raise InvalidLabelsError(
            f"Labels are missing. Choose the {' and '.join(incomplete_levels)} for every frame."
        )
    if action == "submit":
        return action, _add_annotation(state, Annotation(rater_id=user.id, labels=labels))
    if action == "confirm" and labels != state.labels:
        action = "amend"
    return action, state.replace(
        status="final",
        labels=labels,
        finalizer_id=user.id,
        acknowledged_checks=shown_checks,
        unsure_user_ids=(),
        suggested_edits=(),
    )


def _add_annotation(state: ClipState, new_annotation: Annotation) -> ClipState:
    """Add or replace one rater's annotation, and recompute the consensus labels."""
    rater_id = new_annotation.rater_id
    annotations = [
        annotation for annotation in state.annotations if annotation.rater_id != rater_id
    ]
    annotations.append(new_annotation)
    state = state.replace(annotations=tuple(annotations)).clear_unsure(rater_id)
    if state.status == "blind" and len(annotations) < BLIND_RATER_COUNT:
        return state
    return state.replace(
        status="disagreement" if state.has_disagreement else "review",
        labels=merge_agreed_labels([annotation.labels for annotation in annotations]),
    )


def _mark_unsure(state: ClipState, user: User) -> tuple[Action, ClipState]:
    unsure_user_ids = tuple(sorted({*state.unsure_user_ids, user.id}))
    if state.status == "final":
        return "reopen", _reopen_clip(state, "review").replace(unsure_user_ids=unsure_user_ids)
    return "unsure", state.replace(unsure_user_ids=unsure_user_ids)


def _return_to_rater(state: ClipState) -> tuple[Action, ClipState]:
    if state.status in UNLABELED_STATUSES:
        raise InvalidTransitionError("This clip cannot be returned, because it has no labels yet.")
    action: Action = "reopen" if state.status == "final" else "return"
    return action, _reopen_clip(state, "returned")


def _reopen_clip(state: ClipState, status: ClipStatus) -> ClipState:
    return state.replace(
        status=status, finalizer_id=None, acknowledged_checks=(), unsure_user_ids=()
    )
