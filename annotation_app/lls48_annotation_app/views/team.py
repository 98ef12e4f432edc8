"""The Team page: manage accounts, assign cases, and sample clips for blind labeling."""

import streamlit as st

from lls48_annotation_app.auth import accounts
from lls48_annotation_app.domain.roles import ROLES, User
from lls48_annotation_app.reports.progress import count_statuses_by_case
from lls48_annotation_app.review import assignments
from lls48_annotation_app.storage.project import Project
from lls48_annotation_app.storage.users import load_users
from lls48_annotation_app.views.widgets import display_errors, render_table, rerun_with_message


def render_page(project: Project, user: User) -> None:
    """Render the page for `user`."""
    with project.begin_read() as db:
        members = list(load_users(db).values())
        cases = list(count_statuses_by_case(db))
        assignee_names = assignments.load_assignee_names(db)
    account_column, work_column = st.columns(2, gap="large")
    with account_column:
        st.subheader("People", anchor=False)
        member_rows = [
            {"Name": member.name, "Role": member.role, "Active": member.is_active}
            for member in members
        ]
        render_table(member_rows)
        with st.expander("Add a person"):
            _render_add_user_form(project, user)
        with st.expander("Change a role or a password, or disable an account"):
            _render_update_user_form(project, user, members)
    with work_column:
        st.subheader("Work", anchor=False)
        case_rows = [
            {
                "Procedure": case,
                "Labelled by": assignee_names.get((case, "label"), "anyone"),
                "Reviewed by": assignee_names.get((case, "review"), "anyone"),
            }
            for case in cases
        ]
        render_table(case_rows, height=250)
        with st.expander("Assign procedures"):
            _render_assignment_form(project, user, cases, members)
        with st.expander("Label a fraction twice, blind"):
            _render_blind_fraction_form(project, user)


def _render_add_user_form(project: Project, actor: User) -> None:
    with st.form("add user", clear_on_submit=True, border=False):
        name = st.text_input("Name")
        role = st.selectbox("Role", ROLES)
        password = st.text_input("Password", type="password", autocomplete="new-password")
        if st.form_submit_button("Add", type="primary"):
            with display_errors():
                accounts.add_user(project, actor, name, role, password)
                rerun_with_message(f"Added {name}.")


def _render_update_user_form(project: Project, actor: User, members: list[User]) -> None:
    other_members = {member.name: member for member in members if member.id != actor.id}
    name = st.selectbox("Person", list(other_members), index=None)
    if name is None:
        return
    member = other_members[name]
    with st.form(f"update user {member.id}", border=False):
        role = st.selectbox("New role", ROLES, index=ROLES.index(member.role))
        is_active = st.checkbox("May sign in", value=member.is_active)
        password = st.text_input(
            "New password, if any", type="password", autocomplete="new-password"
        )
        if st.form_submit_button("Save", type="primary"):
            with display_errors():
                if password:
                    accounts.set_password(project, actor, name, password)
                if role != member.role or is_active != member.is_active:
                    accounts.update_user(project, actor, name, role=role, is_active=is_active)
                rerun_with_message(f"Changed {name}'s account.")
        if st.form_submit_button("Sign them out everywhere"):
            with display_errors():
                accounts.revoke_sessions(project, actor, name)
                rerun_with_message(f"Signed {name} out.")


def _render_assignment_form(
    project: Project, actor: User, cases: list[str], members: list[User]
) -> None:
    active_names = [member.name for member in members if member.is_active]
    with st.form("assign cases", border=False):
        assignment_type = st.radio("To", list(assignments.ASSIGNMENT_ROLES), horizontal=True)
        selected_cases = st.multiselect("Procedures", cases, placeholder="All")
        selected_names = st.multiselect("Shared evenly among", active_names, placeholder="Anyone")
        if st.form_submit_button("Assign", type="primary"):
            with display_errors():
                assignments.assign_cases(
                    project, actor, assignment_type, selected_cases or cases, selected_names
                )
                rerun_with_message("Assigned.")


def _render_blind_fraction_form(project: Project, actor: User) -> None:
    with st.form("blind fraction", border=False):
        percent = st.slider(
            "Percent of the clips that have no label yet", min_value=0, max_value=100, value=10
        )
        if st.form_submit_button("Draw them", type="primary"):
            with display_errors():
                assignments.set_blind_fraction(project, actor, percent / 100)
                rerun_with_message(f"{percent}% of the unlabelled clips will be labelled twice.")
