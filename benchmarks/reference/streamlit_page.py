"""The baseline for the review app: a plain Streamlit page of five frames and an accept button."""

import sys
from pathlib import Path

import streamlit as st


def accept_clip() -> None:
    st.session_state.clip += 1


clip_index = st.session_state.setdefault("clip", 0)
st.button("Accept", on_click=accept_clip)
image_paths = sorted(Path(sys.argv[1]).glob("*.png"))
for column_index, column in enumerate(st.columns(5)):
    column.image(image_paths[(5 * clip_index + column_index) % len(image_paths)])
