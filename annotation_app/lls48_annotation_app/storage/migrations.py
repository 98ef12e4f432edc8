"""Database format versions, and upgrades from older ones. No other module knows an old name.

The format version is SQLite's `PRAGMA user_version`. To change the schema or stored JSON:

1. Increment `FORMAT_VERSION`.
2. Add `migrate_<old version>_to_<new version>.sql` beside this module.

`tests/compatibility/test_review_migration.py` compares the result with `schema.sql`.
Rows of `audit_log` are never rewritten, so `ClipState` must keep reading all older JSON.
"""

import logging
import sqlite3
from contextlib import closing
from importlib import resources
from pathlib import Path
from typing import Any

from lls48_annotation_app.domain.errors import ProjectInUseError, UnsupportedFormatError
from lls48_annotation_app.storage.database import Database, open_database
from lls48_annotation_app.storage.database_copy import copy_database, get_default_backup_path
from lls48_annotation_app.storage.database_errors import get_result_code, translate_database_errors

logger = logging.getLogger(__name__)

APPLICATION_ID = 0x4C4C5348
FORMAT_VERSION = 2
EXCLUSIVE_LOCK_TIMEOUT_MS = 5000

_FORMAT_1_DRAFT_KEYS = {"clip": "clip_id", "why": "comment"}


def create_schema(db: Database) -> None:
    """Create the current schema in an empty database, and leave the transaction open."""
    db.executescript(
        f"""
        BEGIN;
        PRAGMA application_id = {APPLICATION_ID};
        PRAGMA user_version = {FORMAT_VERSION};
        {_read_script("schema.sql")}
        """
    )


def read_format_version(db: Database, path: Path) -> int:
    """Return the format version of `db`, whose file is `path`.

    Raises:
        UnsupportedFormatError: If it is not a review database, or is newer than `FORMAT_VERSION`.
    """
    version: int = db.fetch_value("PRAGMA user_version")
    if db.fetch_value("PRAGMA application_id") != APPLICATION_ID or version < 1:
        raise UnsupportedFormatError(f"{path} is not a review project database.")
    if version > FORMAT_VERSION:
        raise UnsupportedFormatError(
            f"{path} has format version {version}, but this lls48 reads versions up to "
            f"{FORMAT_VERSION}. Upgrade lls48."
        )
    return version


def upgrade_project_database(path: Path) -> None:
    """Back up and migrate the database at `path`, if it has an older format.

    Raises:
        UnsupportedFormatError: If it is not a review database, or has a newer format.
        ProjectInUseError: If it needs a migration and another process has it open.
        OSError: If the backup or the migration cannot be written. The database is then unchanged.
    """
    with translate_database_errors(path):
        with closing(open_database(path)) as db:
            if read_format_version(db, path) == FORMAT_VERSION:
                return
        with closing(open_database(path)) as db:
            _lock_exclusively(db, path)
            version = read_format_version(db, path)
            if version == FORMAT_VERSION:  # Another process has just migrated it.
                return
            backup_path = get_default_backup_path(path.parent, f"-format-{version}")
            with copy_database(db, path, backup_path) as backup:
                delete_sessions(backup, version)
            migrate_database(db, version)
    logger.info(
        "Upgraded %s from format version %d to %d. The previous version is saved as %s.",
        path,
        version,
        FORMAT_VERSION,
        backup_path,
    )


def migrate_database(db: Database, version: int) -> None:
    """Migrate `db` from `version` to `FORMAT_VERSION` in one transaction."""
    scripts = [
        _read_script(f"migrate_{old_version}_to_{old_version + 1}.sql")
        for old_version in range(version, FORMAT_VERSION)
    ]
    with db:
        db.executescript(
            "\n".join(["BEGIN IMMEDIATE;", *scripts, f"PRAGMA user_version = {FORMAT_VERSION};"])
        )


def upgrade_draft(document: dict[str, Any]) -> dict[str, Any]:
    """Return a draft's JSON with current keys. A browser tab can hold a draft of any format."""
    return {_FORMAT_1_DRAFT_KEYS.get(key, key): value for key, value in document.items()}


def delete_sessions(db: Database, version: int) -> None:
    """Delete all sessions from a copy, so that restoring it cannot revive a revoked cookie."""
    db.execute("DELETE FROM sign_ins" if version == 1 else "DELETE FROM sessions")


def read_event_keys(db: Database, version: int) -> list[tuple[int, str, str]]:
    """Return the ID, timestamp and action of each audit event, from a database of any format."""
    query = "SELECT id, created_at, action FROM audit_log ORDER BY id"
    if version == 1:
        query = "SELECT id, at, action FROM history ORDER BY id"
    return [tuple(row) for row in db.execute(query)]


def _lock_exclusively(db: Database, path: Path) -> None:
    """Exclude all other connections until `db` is closed.

    A running server keeps a connection open. Migrating would break it, so this fails instead.
    """
    db.execute(f"PRAGMA busy_timeout = {EXCLUSIVE_LOCK_TIMEOUT_MS}")
    db.fetch_value("PRAGMA locking_mode = EXCLUSIVE")
    try:
        db.executescript("BEGIN EXCLUSIVE; COMMIT")
    except sqlite3.OperationalError as error:
        if get_result_code(error) != sqlite3.SQLITE_BUSY:
            raise
        raise ProjectInUseError(
            f"{path} must be upgraded to format version {FORMAT_VERSION}, but another process has "
            "it open. Stop the running review server, and try again."
        ) from None


def _read_script(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")
