"""Proposals of new triplets, which any user can make and a reviewer resolves."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import StringConstraints

from lls48.datasets.parsing.class_lookup import normalize_class_name
from lls48.errors import InputError
from lls48.schema import Actions, Triplet
from lls48.schema.base import Record
from lls48_annotation_app.domain.component_names import ComponentNames
from lls48_annotation_app.domain.drafts import Comment, RowId
from lls48_annotation_app.domain.errors import DuplicateTripletError
from lls48_annotation_app.domain.roles import User
from lls48_annotation_app.storage import audit_log, clips, drafts
from lls48_annotation_app.storage.database import Database
from lls48_annotation_app.storage.project import Project
from lls48_annotation_app.storage.users import require_role

type ComponentName = Annotated[
    str, StringConstraints(strip_whitespace=True, pattern=r"^[^,|;\p{C}]+$", max_length=100)
]
"""A name without the characters that separate components and classes in label files."""


class Proposal(Record):
    """A triplet that a user needs and the vocabulary does not have."""

    instrument: ComponentName
    verb: ComponentName
    target: ComponentName
    comment: Comment = ""
    clip_id: RowId | None = None
    """The clip that the user was labeling."""

    @property
    def triplet_name(self) -> str:
        """The triplet's class name."""
        return f"{self.instrument}, {self.verb}, {self.target}"


@dataclass(frozen=True, kw_only=True)
class PendingProposal:
    """A stored proposal that no reviewer has resolved."""

    id: int
    proposal: Proposal
    proposer_id: int
    proposer_name: str
    clip_name: str | None
    """`None` for a blind clip too, since the proposal reveals what its rater saw there."""


def submit_proposal(project: Project, user: User, proposal: Proposal) -> None:
    """Store a proposal for a reviewer to resolve.

    Raises:
        DuplicateTripletError: If the vocabulary already has the triplet.
        InputError: If the project has no triplet level, or no clip `proposal.clip_id`.
    """
    with project.begin_write() as db:
        user = require_role(db, user, "annotator")
        _append_triplet(db.vocabulary.actions, proposal)  # For its validation only.
        if proposal.clip_id is not None:
            clips.load_clip(db, proposal.clip_id)
        db.execute(
            """
            INSERT INTO proposals (user_id, clip_id, instrument, verb, target, comment)
            VALUES (:user_id, :clip_id, :instrument, :verb, :target, :comment)
            """,
            proposal.model_dump() | {"user_id": user.id},
        )
        audit_log.append_event(
            db, user, "propose triplet", proposal.triplet_name, clip_id=proposal.clip_id
        )


def list_pending_proposals(db: Database) -> list[PendingProposal]:
    """Return the unresolved proposals, oldest first."""
    rows = db.execute(
        """
        SELECT proposals.*, users.name AS user_name, clips.name AS clip_name
        FROM proposals
        JOIN users ON users.id = user_id
        LEFT JOIN clips ON clips.id = clip_id AND status != 'blind'
        WHERE outcome IS NULL
        ORDER BY proposals.id
        """
    )
    return [
        PendingProposal(
            id=row["id"],
            proposal=Proposal(**{field: row[field] for field in Proposal.model_fields}),
            proposer_id=row["user_id"],
            proposer_name=row["user_name"],
            clip_name=row["clip_name"],
        )
        for row in rows
    ]


def resolve_proposal(
    project: Project, user: User, proposal_id: int, *, is_approved: bool, is_null: bool = False
) -> None:
    """Approve or decline a proposal, and return its clip to the proposer's queues.

    Args:
        project: The project.
        user: A reviewer.
        proposal_id: The `id` of a `PendingProposal`.
        is_approved: Append the triplet to the vocabulary, as a new version.
        is_null: Mark the new triplet as a null triplet, whose instrument is idle.

    Raises:
        PermissionDeniedError: If `user` is not a reviewer.
        InputError: If the proposal is already resolved, or the triplet was added meanwhile.
    """
    with project.begin_write() as db:
        user = require_role(db, user, "reviewer")
        pending_by_id = {pending.id: pending for pending in list_pending_proposals(db)}
        if proposal_id not in pending_by_id:
            raise InputError(f"Proposal {proposal_id} is already resolved.")
        pending = pending_by_id[proposal_id]
        proposal = pending.proposal
        if is_approved:
            actions = _append_triplet(db.vocabulary.actions, proposal, is_null=is_null)
            vocabulary = db.vocabulary.model_copy(update={"actions": actions})
            db.add_vocabulary_version(db.dataset_card, vocabulary)
        outcome = "add triplet" if is_approved else "decline triplet"
        db.execute("UPDATE proposals SET outcome = ? WHERE id = ?", (outcome, proposal_id))
        if proposal.clip_id:
            _requeue_clip(db, proposal.clip_id, pending.proposer_id)
        audit_log.append_event(db, user, outcome, proposal.triplet_name)


def _append_triplet(
    actions: Actions | None, proposal: Proposal, *, is_null: bool = False
) -> Actions:
    """Return `actions` with the proposed triplet. Existing classes keep their indices."""
    if actions is None:
        raise InputError("This project's vocabulary has no triplet level.")
    if normalize_class_name(proposal.triplet_name) in map(normalize_class_name, actions.names()):
        raise DuplicateTripletError(f"The vocabulary already has “{proposal.triplet_name}”.")
    instruments = ComponentNames(actions.instruments)
    verbs = ComponentNames(actions.verbs)
    targets = ComponentNames(actions.targets)
    triplet = Triplet(
        instrument=instruments.add_name(proposal.instrument),
        verb=verbs.add_name(proposal.verb),
        target=targets.add_name(proposal.target),
        null=is_null,
    )
    return Actions(
        instruments=instruments.names,
        verbs=verbs.names,
        targets=targets.names,
        triplets=(*actions.triplets, triplet),
    )


def _requeue_clip(db: Database, clip_id: int, user_id: int) -> None:
    """Clear the user's unsure mark, without making anybody's draft of the clip stale."""
    clip = clips.load_clip(db, clip_id)
    if user_id in clip.state.unsure_user_ids:
        clips.save_clip_state(db, clip, clip.state.clear_unsure(user_id))
        drafts.rebase_drafts(db, clip_id, clip.revision)
