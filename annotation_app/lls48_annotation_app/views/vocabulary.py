"""The Vocabulary page: the classes of each level, and the pending triplet proposals."""

import streamlit as st

from lls48_annotation_app.domain.roles import User
from lls48_annotation_app.review.proposals import (
    PendingProposal,
    list_pending_proposals,
    resolve_proposal,
)
from lls48_annotation_app.storage.project import Project
from lls48_annotation_app.views.widgets import display_errors, render_table, rerun_with_message


def render_page(project: Project, user: User) -> None:
    """Render the page for `user`."""
    with project.begin_read() as db:
        pending_proposals = list_pending_proposals(db)
        vocabulary = db.vocabulary
        version = db.vocabulary_version
    if vocabulary.actions:
        st.subheader("Proposed triplets", anchor=False)
        if not pending_proposals:
            st.caption(
                "None is waiting. To propose one, use the last line of a clip's triplet list."
            )
    for pending in pending_proposals:
        with st.container(border=True):
            _render_proposal(project, user, pending)
    st.subheader(f"Vocabulary, version {version}", anchor=False)
    levels = vocabulary.levels[::-1]
    tabs = st.tabs([f"{level.title()}s" for level in levels])
    for tab, level in zip(tabs, levels, strict=True):
        with tab:
            class_names = vocabulary.names(level)
            render_table(
                [{"Number": index, "Name": name} for index, name in enumerate(class_names)]
            )


def _render_proposal(project: Project, user: User, pending: PendingProposal) -> None:
    triplet_name = pending.proposal.triplet_name
    origin = f"Proposed by {pending.proposer_name}"
    if pending.clip_name:
        origin += f" on {pending.clip_name}"
    st.text(f"{triplet_name}\n{origin}. {pending.proposal.comment}")
    if not user.has_role("reviewer"):
        return
    button_row = st.container(horizontal=True, vertical_alignment="center")
    is_approved = button_row.button(
        "Add to the vocabulary", key=f"add {pending.id}", type="primary"
    )
    is_declined = button_row.button("Decline", key=f"decline {pending.id}")
    is_null = button_row.checkbox(
        "The instrument is idle (a null triplet)", key=f"null {pending.id}"
    )
    if is_approved or is_declined:
        with display_errors():
            resolve_proposal(project, user, pending.id, is_approved=is_approved, is_null=is_null)
            rerun_with_message(f"{'Added' if is_approved else 'Declined'} “{triplet_name}”.")
