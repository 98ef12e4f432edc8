"""Copy a database with SQLite's online backup API."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from lls48.utils.files import write_atomically
from lls48_annotation_app.storage.database import Database, open_database
from lls48_annotation_app.storage.database_errors import (
    create_corruption_error,
    translate_database_errors,
)

BACKUP_DIRECTORY = "backups"
DATABASE_FILE_MODE = 0o600


def get_default_backup_path(project_directory: Path, suffix: str = "") -> Path:
    """Return a new path in the project's backup directory: the current time, then `suffix`."""
    timestamp = f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"
    return project_directory / BACKUP_DIRECTORY / f"{timestamp}{suffix}.sqlite"


@contextmanager
def copy_database(source: Database, source_path: Path, target_path: Path) -> Iterator[Database]:
    """Yield a verified copy of `source`, which is moved to `target_path` if the block succeeds.

    Args:
        source: An open connection that is not in a write transaction.
        source_path: The file of `source`, for error messages.
        target_path: The file to create or replace.

    Raises:
        CorruptDatabaseError: If the copy fails SQLite's integrity check.
        OSError: If `target_path` cannot be written.
    """
    # The first read creates the source's WAL index, so later write errors are the target's.
    source.fetch_value("SELECT id FROM project")
    with (
        write_atomically(target_path) as temporary_path,
        translate_database_errors(target_path, source_path),
    ):
        temporary_path.touch(DATABASE_FILE_MODE)
        with closing(open_database(temporary_path)) as copy:
            # A failed copy is deleted, so it needs no journal or WAL index beside it.
            copy.fetch_value("PRAGMA locking_mode = EXCLUSIVE")
            copy.fetch_value("PRAGMA journal_mode = OFF")
            source.backup(copy)
            copy.fetch_value("PRAGMA journal_mode = DELETE")
            integrity_report = copy.fetch_value("PRAGMA integrity_check")
            if integrity_report != "ok":
                raise create_corruption_error(source_path, integrity_report)
            yield copy
