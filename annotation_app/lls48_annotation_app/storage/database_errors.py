"""Translate SQLite errors: a full disk, a denied permission, a locked or a corrupt database."""

import errno
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lls48.utils.storage_errors import check_writable, create_os_error
from lls48_annotation_app.domain.errors import CorruptDatabaseError

MIN_FREE_BYTES = 2**20
_PRIMARY_RESULT_CODE_MASK = 0xFF


@contextmanager
def translate_database_errors(path: Path, source_path: Path | None = None) -> Iterator[None]:
    """Raise SQLite's storage failures as `OSError`, and corruption as `CorruptDatabaseError`.

    Args:
        path: The database that the block writes or reads.
        source_path: The database that `path` is a copy of, to which corruption is attributed.
    """
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = get_result_code(error)
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise create_corruption_error(source_path or path, error) from None
        if code == sqlite3.SQLITE_FULL:
            raise create_os_error(errno.ENOSPC, path) from error
        if code == sqlite3.SQLITE_BUSY:
            raise OSError(errno.EBUSY, "Locked by another process", str(path)) from error
        if code not in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
            raise
        # SQLite hides the errno. Even a reader creates files beside a database in WAL mode.
        for written_path in (path.parent, path, *path.parent.glob(f"{path.name}-*")):
            check_writable(written_path)
        if shutil.disk_usage(path.parent).free < MIN_FREE_BYTES:
            raise create_os_error(errno.ENOSPC, path) from error
        reason = f"No space within a quota or size limit, or a failing disk (SQLite: {error})"
        raise OSError(errno.EIO, reason, str(path)) from error


def get_result_code(error: sqlite3.Error) -> int:
    """Return the primary SQLite result code of `error`, or 0 if it has none."""
    return getattr(error, "sqlite_errorcode", 0) & _PRIMARY_RESULT_CODE_MASK


def create_corruption_error(path: Path, reason: object) -> CorruptDatabaseError:
    """Return the error for the corrupt database at `path`."""
    return CorruptDatabaseError(f"{path} is corrupt ({reason}). Restore an earlier backup.")
