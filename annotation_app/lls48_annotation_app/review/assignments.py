"""Distribute the work: assign cases to users, and sample clips for blind double labeling."""

import random
from collections.abc import Sequence
from typing import Literal

from lls48.errors import InputError
from lls48.utils.text import format_count, format_truncated_list
from lls48_annotation_app.domain.clip_state import check_blind_fraction
from lls48_annotation_app.domain.roles import Role, User
from lls48_annotation_app.storage import audit_log, clips
from lls48_annotation_app.storage.database import Database
from lls48_annotation_app.storage.project import Project
from lls48_annotation_app.storage.users import load_user_by_name, require_role

type AssignmentType = Literal["label", "review"]
ASSIGNMENT_ROLES: dict[AssignmentType, Role] = {"label": "annotator", "review": "reviewer"}
"""The lowest role that each type of assignment requires."""


def assign_cases(
    project: Project,
    actor: User,
    assignment_type: AssignmentType,
    cases: Sequence[str],
    user_names: Sequence[str],
) -> None:
    """Distribute cases among users, balancing their numbers of clips.

    Args:
        project: The project.
        actor: An administrator.
        assignment_type: Whether the users label or review the cases.
        cases: The case names. Their earlier assignments of this type are replaced.
        user_names: The assignees. If empty, the cases become available to everyone.

    Raises:
        PermissionDeniedError: If `actor` is not an administrator.
        InputError: If a case or a user is unknown, or a user's role does not allow the work.
    """
    with project.begin_write() as db:
        actor = require_role(db, actor, "administrator")
        assignees = [load_user_by_name(db, name) for name in user_names]
        required_role = ASSIGNMENT_ROLES[assignment_type]
        for assignee in assignees:
            if not assignee.has_role(required_role):
                raise InputError(
                    f"{assignee.name!r} cannot {assignment_type} clips: that requires an active "
                    f"account with the role {required_role}."
                )
        clip_counts = db.fetch_dict("SELECT case_name, count(*) FROM clips GROUP BY case_name")
        if unknown_cases := [case for case in cases if case not in clip_counts]:
            raise InputError(f"The project has no case {format_truncated_list(unknown_cases)}.")

        workloads = {assignee.id: 0 for assignee in assignees}
        for case in sorted(cases, key=lambda case: clip_counts[case], reverse=True):
            query = "DELETE FROM assignments WHERE case_name = ? AND assignment_type = ?"
            db.execute(query, (case, assignment_type))
            if not workloads:
                continue
            user_id = _select_assignee(db, case, workloads)
            workloads[user_id] += clip_counts[case]
            db.execute(
                "INSERT INTO assignments (case_name, assignment_type, user_id) VALUES (?, ?, ?)",
                (case, assignment_type, user_id),
            )
        assignee_list = ", ".join(user_names) or "anyone"
        summary = f"{assignment_type} {format_truncated_list(cases)}: {assignee_list}"
        audit_log.append_event(db, actor, "assign", summary)


def _select_assignee(db: Database, case: str, workloads: dict[int, int]) -> int:
    """Select the user with the fewest clips, avoiding one who would label and review `case`."""
    other_assignee_id = db.fetch_value("SELECT user_id FROM assignments WHERE case_name = ?", case)
    return min(workloads, key=lambda user_id: (user_id == other_assignee_id, workloads[user_id]))


def load_assignee_names(db: Database) -> dict[tuple[str, AssignmentType], str]:
    """Return the name of the assigned user, by case and assignment type."""
    rows = db.execute(
        "SELECT case_name, assignment_type, name FROM assignments JOIN users ON users.id = user_id"
    )
    return {(case, assignment_type): name for case, assignment_type, name in rows}


def set_blind_fraction(project: Project, actor: User, blind_fraction: float) -> int:
    """Resample which untouched clips are labeled blind by two raters.

    A clip with imported labels, an annotation, a draft or any history keeps its status, because a
    label that users could already see cannot be given blind.

    Args:
        project: The project.
        actor: An administrator.
        blind_fraction: The fraction of the untouched clips to sample, from 0 to 1.

    Returns:
        The number of sampled clips.

    Raises:
        PermissionDeniedError: If `actor` is not an administrator.
        ConfigurationError: If `blind_fraction` is out of range.
    """
    check_blind_fraction(blind_fraction)
    with project.begin_write() as db:
        actor = require_role(db, actor, "administrator")
        condition = """
            status IN ('label', 'blind') AND id NOT IN (
                SELECT clip_id FROM drafts
                UNION SELECT clip_id FROM audit_log WHERE clip_id IS NOT NULL
            )
        """
        untouched_clips = [
            clip
            for clip in clips.query_clips(db, condition)
            if not clip.state.annotations and not clip.state.imported_labels
        ]
        blind_count = round(blind_fraction * len(untouched_clips))
        blind_clip_ids = {clip.id for clip in random.sample(untouched_clips, blind_count)}
        for clip in untouched_clips:
            status = "blind" if clip.id in blind_clip_ids else "label"
            if status != clip.state.status:
                clips.save_clip_state(db, clip, clip.state.replace(status=status))
        summary = f"{blind_count:,} of {format_count(len(untouched_clips), 'unlabelled clip')}"
        audit_log.append_event(db, actor, "draw blind clips", summary)
        return blind_count
