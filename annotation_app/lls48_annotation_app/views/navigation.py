"""The app's pages, and the role that each one requires. A new page is one entry in `PAGES`."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import streamlit as st

from lls48_annotation_app.auth.sessions import LOGIN_PATH, authenticate_token, get_cookie_name
from lls48_annotation_app.domain.roles import Role, User
from lls48_annotation_app.storage.project import Project
from lls48_annotation_app.views import (
    account,
    agreement,
    clip,
    history,
    progress,
    queues,
    releases,
    team,
    vocabulary,
)
from lls48_annotation_app.views.widgets import render_flash_message


class PageSpec(NamedTuple):
    """One entry of the navigation bar."""

    title: str
    render: Callable[[Project, User], None]
    role: Role

    @property
    def url_path(self) -> str:
        """The page's path, such as `sign-off`."""
        return self.title.lower().replace(" ", "-")


PAGES = [
    PageSpec("Clips", clip.render_page, "annotator"),
    PageSpec("Queues", queues.render_page, "annotator"),
    PageSpec("Progress", progress.render_page, "annotator"),
    PageSpec("Agreement", agreement.render_page, "reviewer"),
    PageSpec("History", history.render_page, "reviewer"),
    PageSpec("Vocabulary", vocabulary.render_page, "annotator"),
    PageSpec("Team", team.render_page, "administrator"),
    PageSpec("Sign off", releases.render_page, "administrator"),
    PageSpec("Account", account.render_page, "annotator"),
]
STYLE = """<style>
[data-testid=stMainBlockContainer] { padding: 3.75rem 1.25rem 0.5rem; }
[data-testid=stMainBlockContainer]:not(:has(.clip-screen)) { max-width: 75rem; }
</style>"""


def render_app(project: Project) -> None:
    """Render the navigation bar and the selected page. Streamlit calls this at every rerun."""
    st.set_page_config("Clip review", layout="wide")
    st.html(STYLE)
    # An open WebSocket outlives its session, so every rerun authenticates again.
    user = authenticate_token(project, st.context.cookies.get(get_cookie_name(project), ""))
    if user is None:
        st.navigation([st.Page(_render_signed_out_page)], position="hidden").run()
        return
    pages = [
        st.Page(partial(spec.render, project, user), title=spec.title, url_path=spec.url_path)
        for spec in PAGES
        if user.has_role(spec.role)
    ]
    selected_page = st.navigation(pages, position="top")
    render_flash_message()
    selected_page.run()


def _render_signed_out_page() -> None:
    st.html(f'<p>You are signed out. <a href="{LOGIN_PATH}" target="_self">Sign in again</a></p>')
