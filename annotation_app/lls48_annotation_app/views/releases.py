"""The Sign off page: export a release, back up the project, and restore hidden clips."""

import streamlit as st

from lls48.utils.text import format_count
from lls48_annotation_app.domain.drafts import MAX_COMMENT_LENGTH, Draft
from lls48_annotation_app.domain.roles import User
from lls48_annotation_app.exchange import release_changes
from lls48_annotation_app.exchange.backup import create_backup
from lls48_annotation_app.exchange.export_release import export_release
from lls48_annotation_app.review.decisions import submit_decision
from lls48_annotation_app.storage.clips import Clip, count_clips_by_status, list_clips
from lls48_annotation_app.storage.project import Project
from lls48_annotation_app.storage.releases import Release, list_releases
from lls48_annotation_app.views.widgets import (
    display_errors,
    escape_markdown,
    render_table,
    rerun_with_message,
)

MAX_DISPLAYED_CHANGES = 1000


def render_page(project: Project, user: User) -> None:
    """Render the page for `user`."""
    with project.begin_read() as db:
        clip_count = count_clips_by_status(db).total()
        final_clips = list_clips(db, "final")
        hidden_clips = list_clips(db, "hidden")
        releases = list_releases(db)
        changes = release_changes.list_changes(db, final_clips)
        warnings = release_changes.get_hidden_clip_warnings(db)
    st.subheader("Sign off", anchor=False)
    for warning in warnings:
        st.warning(escape_markdown(warning))
    unfinished_count = clip_count - len(final_clips) - len(hidden_clips)
    st.write(
        f"A release freezes the **{format_count(len(final_clips), 'final clip')}**. It leaves out "
        f"{unfinished_count:,} unfinished and {len(hidden_clips):,} out of body."
    )
    if releases:
        _render_changes(changes)
    _render_buttons(project, user, release_number=len(releases) + 1, can_export=bool(final_clips))
    if releases:
        render_table([_format_release_row(release) for release in reversed(releases)])
    if hidden_clips:
        _render_restore_form(project, user, hidden_clips)


def _render_changes(changes: list[release_changes.Change]) -> None:
    summary = ", ".join(
        f"{release_changes.count_changed_clips(changes, kind):,} {kind}"
        for kind in release_changes.CHANGE_KINDS
    )
    with st.expander(f"Since the last release: {summary}"):
        table = release_changes.build_changes_table(changes[:MAX_DISPLAYED_CHANGES])
        render_table(table.to_pylist())


def _format_release_row(release: Release) -> dict[str, object]:
    return {
        "Release": release.number,
        "When (UTC)": release.created_at,
        "Directory": str(release.directory),
    }


def _render_buttons(project: Project, user: User, *, release_number: int, can_export: bool) -> None:
    button_row = st.container(horizontal=True, vertical_alignment="center")
    # The key contains the number, so that a double click cannot export a second release.
    should_export = button_row.button(
        f"Export release {release_number}",
        key=f"export {release_number}",
        type="primary",
        disabled=not can_export,
        shortcut="Shift+E",
    )
    should_back_up = button_row.button("Back up now")
    include_images = button_row.checkbox("With images", value=True)
    with display_errors():
        if should_export:
            with st.spinner("Writing the release", show_time=True):
                directory, notes = export_release(project, user, include_images=include_images)
            rerun_with_message(f"Release {notes.number} is on the server, in {directory}")
        if should_back_up:
            backup_path = create_backup(project).resolve()
            rerun_with_message(f"The backup is on the server, in {backup_path}")


def _render_restore_form(project: Project, user: User, hidden_clips: list[Clip]) -> None:
    st.subheader("Out of body", anchor=False)
    st.caption("Nobody can see or export these clips. Restore one that was hidden by mistake.")
    clips_by_id = {clip.id: clip for clip in hidden_clips}
    with st.form("restore"):
        selected_id = st.selectbox(
            "Clip", clips_by_id, format_func=lambda clip_id: clips_by_id[clip_id].name
        )
        comment = st.text_input("Reason", max_chars=MAX_COMMENT_LENGTH)
        if st.form_submit_button("Restore"):
            clip = clips_by_id[selected_id]
            draft = Draft(
                clip_id=clip.id, revision=clip.revision, labels=clip.state.labels, comment=comment
            )
            with display_errors():
                submit_decision(project, user, "restore", draft)
                rerun_with_message(f"Restored {clip.name}.")
