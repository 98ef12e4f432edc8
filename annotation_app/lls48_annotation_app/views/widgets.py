"""Widgets that the pages share. Streamlit parses most text as Markdown, so escape user input."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import streamlit as st

from lls48.errors import InputError
from lls48.utils.storage_errors import describe_os_error

_FLASH_MESSAGE_KEY = "flash_message"
_ASCII_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")


def escape_markdown(text: str) -> str:
    """Return Markdown that renders exactly as `text`.

    Streamlit detects links, emoji and arrows after unescaping, so an invisible word joiner also
    follows each punctuation character.
    """
    return _ASCII_PUNCTUATION.sub(lambda match: f"\\{match[0]}\N{WORD JOINER}", text)


@contextmanager
def display_errors() -> Iterator[None]:
    """Display a user error or a storage error of the block on the page, instead of raising it."""
    try:
        yield
    except InputError as error:
        st.error(escape_markdown(str(error)))
    except OSError as error:
        st.error(escape_markdown(describe_os_error(error)))


def rerun_with_message(message: str) -> None:
    """Rerun the page, with `message` as a success message at its top."""
    st.session_state[_FLASH_MESSAGE_KEY] = message
    st.rerun()


def render_flash_message() -> None:
    """Render the message of `rerun_with_message`, once."""
    if message := st.session_state.pop(_FLASH_MESSAGE_KEY, None):
        st.success(escape_markdown(message))


def render_table(rows: Sequence[Mapping[str, object]], **options: Any) -> None:
    """Render `rows` with `st.dataframe`, which never parses cells as markup."""
    st.dataframe(rows, hide_index=True, placeholder="", **options)
