"""The Account page: change one's own password, and sign out."""

import streamlit as st

from lls48.errors import InputError
from lls48_annotation_app.auth import accounts
from lls48_annotation_app.auth.sessions import LOGOUT_PATH, verify_credentials
from lls48_annotation_app.domain.roles import User
from lls48_annotation_app.storage.project import Project
from lls48_annotation_app.views.widgets import display_errors

# A plain HTML form, since only an HTTP response can delete the cookie.
LOGOUT_FORM = f"""<form method="post" action="{LOGOUT_PATH}"><button style="padding: .4rem .9rem;
border: 0; border-radius: 8px; background: #2b7bc4; color: white">Sign out</button></form>"""


def render_page(project: Project, user: User) -> None:
    """Render the page for `user`."""
    st.subheader("Your account", anchor=False)
    st.text(f"Signed in as {user.name}, {user.role}.")
    st.html(LOGOUT_FORM)
    with st.form("password", width=420):
        current_password = st.text_input(
            "Current password", type="password", autocomplete="current-password"
        )
        new_password = st.text_input("New password", type="password", autocomplete="new-password")
        confirmation = st.text_input(
            "New password again", type="password", autocomplete="new-password"
        )
        if st.form_submit_button("Change password"):
            with display_errors():
                if new_password != confirmation:
                    raise InputError("The new password and its confirmation differ.")
                verify_credentials(project, user.name, current_password)
                accounts.set_password(project, user, user.name, new_password)
                st.rerun()
    if st.button("Sign out on every computer"):
        with display_errors():
            accounts.revoke_sessions(project, user, user.name)
            st.rerun()
