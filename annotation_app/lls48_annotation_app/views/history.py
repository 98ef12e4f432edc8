"""The History page: a searchable view of the audit log."""

import streamlit as st

from lls48_annotation_app.domain.labels import LabelFormatter
from lls48_annotation_app.domain.roles import User
from lls48_annotation_app.storage.audit_log import AuditEvent, list_events
from lls48_annotation_app.storage.project import Project
from lls48_annotation_app.storage.users import load_users
from lls48_annotation_app.views.widgets import render_table

EVENTS_PER_PAGE = 200
MAX_PAGE_NUMBER = 10**9
COLUMN_WIDTHS = {"Clip": 120, "Before": 200, "After": 200, "Comment": 200}


def render_page(project: Project, user: User) -> None:
    """Render the page for `user`."""
    st.subheader("History", anchor=False)
    with project.begin_read() as db:
        users = load_users(db)
        formatter = LabelFormatter(db.vocabulary)
        clip_column, user_column, page_column = st.columns([2, 2, 1])
        clip_name_query = clip_column.text_input("Clip or procedure").strip()
        selected_user_id = user_column.selectbox(
            "Person", users, index=None, format_func=lambda user_id: users[user_id].name
        )
        page_number = page_column.number_input("Page", min_value=1, max_value=MAX_PAGE_NUMBER)
        events = list_events(
            db,
            user,
            clip_name_query=clip_name_query,
            user_id=selected_user_id,
            limit=EVENTS_PER_PAGE,
            offset=(page_number - 1) * EVENTS_PER_PAGE,
        )
    column_config = {
        title: st.column_config.TextColumn(width=width) for title, width in COLUMN_WIDTHS.items()
    }
    rows = [_format_row(event, formatter) for event in events]
    render_table(rows, height=420, column_config=column_config)
    st.caption(
        "Newest first; double-click a cell to read all of it. Nothing here can be edited or "
        "deleted. Others' labels are withheld while a clip is being labelled blind."
    )


def _format_row(event: AuditEvent, formatter: LabelFormatter) -> dict[str, object]:
    """Format an event, showing only the levels that changed or, if none did, all levels."""
    text_before = text_after = None
    if (before := event.labels_before) and (after := event.labels_after):
        levels = [level for level in after if after[level] != before[level]] or list(after)
        text_before = formatter.format_clip({level: before[level] for level in levels})
        text_after = formatter.format_clip({level: after[level] for level in levels})
    return {
        "When (UTC)": event.created_at,
        "Who": event.user_name,
        "Action": event.action,
        "Clip": event.clip_name,
        "Before": text_before,
        "After": text_after,
        "Comment": event.comment,
        "Suggestion shown": event.was_suggestion_shown,
        "Role": event.role,
        "Vocabulary": event.vocabulary_version,
    }
