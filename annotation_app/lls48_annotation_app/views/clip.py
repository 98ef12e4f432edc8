"""The Clips page, which mounts the clip screen. That runs in the browser, from `api/static/`."""

from importlib import resources

import streamlit as st

from lls48_annotation_app.domain.roles import User
from lls48_annotation_app.storage.project import Project

LOADER_SCRIPT = resources.files(__package__).joinpath("clip_loader.js").read_text("utf-8")


def render_page(project: Project, user: User) -> None:
    """Render the element in which the clip screen is mounted."""
    # No shadow root, because Streamlit cannot detect that a user is typing inside one.
    render_component = st.components.v2.component(
        "clip_screen",
        html='<div class="clip-screen"></div>',
        js=LOADER_SCRIPT,
        isolate_styles=False,
    )
    render_component(key="clip-screen")
