"""A review project: a directory with one SQLite database, and transactions on it."""

import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lls48.errors import InputError
from lls48.utils.files import write_atomically
from lls48.utils.output_directory import check_output_directory
from lls48.utils.storage_errors import is_readable_file
from lls48_annotation_app.storage.database import Database, open_database
from lls48_annotation_app.storage.database_copy import DATABASE_FILE_MODE
from lls48_annotation_app.storage.database_errors import translate_database_errors
from lls48_annotation_app.storage.migrations import create_schema, upgrade_project_database
from lls48_annotation_app.storage.server_lease import check_not_served_elsewhere

DATABASE_FILE = "review.sqlite"
PROJECT_DIRECTORY_MODE = 0o700


class Project:
    """An existing project. Opening one with an older format backs it up and migrates it.

    Args:
        directory: The project directory.

    Raises:
        InputError: If `directory` has no project database.
        UnsupportedFormatError: If a newer version of lls48 wrote the database.
        ProjectInUseError: If another host serves the project, or it needs a migration while
            another process has it open.
    """

    def __init__(self, directory: str | Path) -> None:
        self.directory = Path(directory)
        self.database_path = self.directory / DATABASE_FILE
        if not is_readable_file(self.database_path):
            raise InputError(
                f"{directory} is not a review project: it has no {DATABASE_FILE}.",
                hint="Create one with `lls48 review init`.",
            )
        check_not_served_elsewhere(self.directory)
        upgrade_project_database(self.database_path)

    def begin_read(self) -> AbstractContextManager[Database]:
        """Begin a read transaction, which sees one snapshot and blocks no writer in WAL mode."""
        return self._begin_transaction("DEFERRED")

    def begin_write(self) -> AbstractContextManager[Database]:
        """Begin a write transaction, which commits durably or, on an exception, rolls back."""
        return self._begin_transaction("IMMEDIATE")

    @contextmanager
    def keep_wal_open(self) -> Iterator[None]:
        """Enable WAL mode and hold a connection, so that closing another does not checkpoint."""
        path = self.database_path
        with translate_database_errors(path), closing(open_database(path)) as db:
            db.fetch_value("PRAGMA journal_mode = WAL")
            db.fetch_value("SELECT id FROM project")  # The first read opens the WAL.
            yield

    @contextmanager
    def _begin_transaction(self, mode: Literal["DEFERRED", "IMMEDIATE"]) -> Iterator[Database]:
        path = self.database_path
        with translate_database_errors(path), closing(open_database(path)) as db, db:
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA foreign_keys = ON")
            db.execute(f"BEGIN {mode}")
            yield db


@dataclass(frozen=True, kw_only=True)
class ProjectSettings:
    """The single row of the `project` table."""

    id: str
    image_root: str
    """The root directory of the source dataset."""
    image_directory: str
    """Relative to `image_root`."""
    cookie_secret: str


def load_settings(db: Database) -> ProjectSettings:
    """Read the project's settings."""
    query = "SELECT id, image_root, image_directory, cookie_secret FROM project"
    return ProjectSettings(**db.execute(query).fetchone())


def set_image_location(db: Database, image_root: Path, image_directory: str) -> None:
    """Record where the source dataset's images are."""
    db.execute(
        "UPDATE project SET image_root = ?, image_directory = ?",
        (str(image_root.resolve()), image_directory),
    )


def create_project_directory(directory: Path) -> None:
    """Create a project directory that only its owner can read. It must be new or empty."""
    check_output_directory(directory)
    directory.mkdir(parents=True, exist_ok=True)
    directory.chmod(PROJECT_DIRECTORY_MODE)


@contextmanager
def create_database(directory: Path, image_root: Path, image_directory: str) -> Iterator[Database]:
    """Yield a new project's database in a transaction. The file appears if the block succeeds."""
    create_project_directory(directory)
    path = directory / DATABASE_FILE
    with write_atomically(path) as temporary_path, translate_database_errors(path):
        temporary_path.touch(DATABASE_FILE_MODE)
        with closing(open_database(temporary_path)) as db, db:
            create_schema(db)
            db.execute(
                """
                INSERT INTO project (id, image_root, image_directory, cookie_secret)
                VALUES (:id, :image_root, :image_directory, :cookie_secret)
                """,
                {
                    "id": secrets.token_hex(4),
                    "image_root": str(image_root.resolve()),
                    "image_directory": image_directory,
                    "cookie_secret": secrets.token_hex(32),
                },
            )
            yield db
