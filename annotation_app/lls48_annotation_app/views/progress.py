"""The Progress page: counts by status, class, case and user."""

import streamlit as st

from lls48.utils.text import format_count
from lls48_annotation_app.domain.clip_state import STATUS_TITLES
from lls48_annotation_app.domain.roles import User
from lls48_annotation_app.reports import progress
from lls48_annotation_app.review.assignments import load_assignee_names
from lls48_annotation_app.storage.clips import count_clips_by_status
from lls48_annotation_app.storage.database import Database
from lls48_annotation_app.storage.project import Project
from lls48_annotation_app.views.widgets import render_table


def render_page(project: Project, user: User) -> None:
    """Render the page for `user`."""
    with project.begin_read() as db:
        _render_summary(db)
        class_tab, case_tab, user_tab = st.tabs(["Classes", "Procedures", "People"])
        with class_tab:
            _render_class_table(db)
        with case_tab:
            _render_case_table(db)
        with user_tab:
            _render_user_table(db)


def _render_summary(db: Database) -> None:
    status_counts = count_clips_by_status(db)
    visible_count = status_counts.total() - status_counts["hidden"]
    st.subheader(f"{status_counts['final']:,} of {visible_count:,} clips are final", anchor=False)
    st.progress(status_counts["final"] / max(visible_count, 1))
    for column, status in zip(st.columns(len(STATUS_TITLES)), STATUS_TITLES, strict=True):
        column.metric(STATUS_TITLES[status], f"{status_counts[status]:,}")
    if blocked_count := progress.count_clips_without_eligible_reviewer(db):
        st.warning(
            f"Every reviewer has labelled {format_count(blocked_count, 'clip')} awaiting review. "
            "Add a reviewer who has not."
        )


def _render_class_table(db: Database) -> None:
    level = st.radio("Level", db.vocabulary.levels[::-1], horizontal=True, format_func=str.title)
    class_counts = progress.count_clips_by_class(db, level)
    rows = [
        {
            "Class": count.class_name,
            "Labelled clips": count.labeled_clip_count,
            "Final clips": count.final_clip_count,
        }
        for count in class_counts
    ]
    max_count = max(class_counts[0].labeled_clip_count, 1)
    bar_column = st.column_config.ProgressColumn(format="%d", max_value=max_count)
    render_table(rows, column_config={"Labelled clips": bar_column, "Final clips": bar_column})


def _render_case_table(db: Database) -> None:
    assignee_names = load_assignee_names(db)
    rows = [
        {
            "Procedure": case,
            **{title: status_counts[status] for status, title in STATUS_TITLES.items()},
            "Labeller": assignee_names.get((case, "label")),
            "Reviewer": assignee_names.get((case, "review")),
        }
        for case, status_counts in progress.count_statuses_by_case(db).items()
    ]
    render_table(rows)


def _render_user_table(db: Database) -> None:
    rows = [
        {
            "Person": user_name,
            "Labelled": action_counts["submit"],
            "Finalised": action_counts["finalise"],
            "Of those, unchanged": action_counts[progress.FINALIZED_UNCHANGED],
            "Adjudicated": action_counts["adjudicate"],
            "Returned": action_counts["return"] + action_counts["reopen"],
            "Unsure": action_counts["unsure"],
        }
        for user_name, action_counts in progress.count_decisions_by_user(db).items()
    ]
    if not rows:
        st.info("Nobody has decided on a clip yet.")
        return
    render_table(rows)
    st.caption("Accepting a label that one can see is not agreement: only blind labels show that.")
