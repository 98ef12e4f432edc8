"""Write files atomically, so that an interrupted process leaves no partial file."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lls48.errors import OutputExistsError, StorageError
from lls48.utils.storage_errors import attribute_write_errors, find_existing_ancestor
from lls48.utils.text import format_byte_count

TEMPORARY_SUFFIX = ".unfinished"


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which is synced to disk and replaces `path` if the block succeeds.

    Missing parent directories are created.

    Raises:
        OutputExistsError: If `path` is a directory.
        OSError: If the write fails. Its `filename` is `path`, not the temporary path.
    """
    if path.is_dir():
        raise OutputExistsError(f"{path} is a directory. Specify a file name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}{TEMPORARY_SUFFIX}")
    try:
        with attribute_write_errors(path, temporary_path):
            yield temporary_path
            with temporary_path.open("r+b") as file:
                os.fsync(file.fileno())
            temporary_path.replace(path)
    finally:
        with suppress(OSError):  # It would mask the error that prevented the write.
            temporary_path.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    """Write `content` to `path` atomically."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, as UTF-8 with LF line endings."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="\n")


def remove_temporary_files(directory: Path, name_pattern: str = "*") -> None:
    """Delete the temporary files that a killed process left in `directory`, recursively.

    Args:
        directory: The directory to search. The caller must hold the lock of its files.
        name_pattern: A glob pattern for the names of the destination files.
    """
    for temporary_path in directory.rglob(f".{name_pattern}.*{TEMPORARY_SUFFIX}"):
        temporary_path.unlink()


def check_free_space(directory: Path, required_bytes: int, advice: str) -> None:
    """Raise `StorageError` if the disk of `directory` has less than `required_bytes` free.

    Args:
        directory: The directory to write. It need not exist.
        required_bytes: The size of the files to write.
        advice: The last sentence of the error message, without its period.
    """
    free_bytes = shutil.disk_usage(find_existing_ancestor(directory)).free
    if required_bytes > free_bytes:
        raise StorageError(
            f"No space: {format_byte_count(required_bytes)} are required in {directory}, which "
            f"has {format_byte_count(free_bytes)} free. {advice}."
        )
