"""The overwrite rule for a directory: it is new, empty or the same writer's earlier output."""

from collections.abc import Collection
from pathlib import Path

from lls48.errors import OutputExistsError
from lls48.utils.storage_errors import check_writable
from lls48.utils.text import format_truncated_list

_SYSTEM_ENTRIES = {"Thumbs.db", "desktop.ini", "lost+found"}
_HIDDEN_MARKERS = {".being-written", ".built-by-lls48", ".clips", ".lls48", ".lls48-demo"}
"""Hidden entries that count as content: an interrupted command may have written nothing else."""


def check_output_directory(directory: Path, markers: Collection[str] = ()) -> None:
    """Check that `directory` is new, empty or an earlier output of the caller.

    Hidden entries such as `.git` and `.DS_Store` are ignored, and no writer replaces them.

    Args:
        directory: The directory to write. It need not exist.
        markers: Names of entries, any of which identifies the caller's earlier output.

    Raises:
        OutputExistsError: If `directory` is a file, or has other entries and none of `markers`.
        OSError: If `directory` cannot be created or written.
    """
    if directory.exists() and not directory.is_dir():
        raise OutputExistsError(f"{directory} is a file. Choose a new or empty directory.")
    entry_names = {path.name for path in directory.iterdir()} if directory.exists() else set()
    content_names = sorted(
        name
        for name in entry_names - _SYSTEM_ENTRIES
        if name in _HIDDEN_MARKERS or not name.startswith(".")
    )
    if content_names and entry_names.isdisjoint(markers):
        raise OutputExistsError(
            f"{directory} is not empty: it contains other files "
            f"({format_truncated_list(content_names)}). Choose a new or empty directory."
        )
    check_writable(directory)
