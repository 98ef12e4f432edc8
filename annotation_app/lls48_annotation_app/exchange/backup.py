"""Back up a project's database while it is in use, and restore a project from a backup."""

import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

from lls48.errors import InputError
from lls48.outputs import OutputKind, check_output_file
from lls48.utils.storage_errors import is_readable_file
from lls48_annotation_app.domain.errors import UnsupportedFormatError
from lls48_annotation_app.storage import migrations
from lls48_annotation_app.storage.database import open_database
from lls48_annotation_app.storage.database_copy import copy_database, get_default_backup_path
from lls48_annotation_app.storage.database_errors import translate_database_errors
from lls48_annotation_app.storage.project import DATABASE_FILE, Project, create_project_directory


def create_backup(project: Project, output_path: Path | None = None) -> Path:
    """Copy the labels, the audit log and the accounts, but no images or sessions, to one file.

    Args:
        project: The project, which may be in use.
        output_path: The file to write. The default is a new one in the project's `backups/`.

    Returns:
        The path of the backup.

    Raises:
        InputError: If `output_path` exists and is not an earlier backup of this project.
    """
    output_path = output_path or get_default_backup_path(project.directory)
    output_kind = OutputKind(
        name="backup",
        description="an earlier backup of this project, whose history is all in the project",
        matches=partial(_is_earlier_backup, project),
    )
    check_output_file(output_path, output_kind)
    source_path = project.database_path
    with (
        translate_database_errors(source_path),
        closing(open_database(source_path)) as source,
        copy_database(source, source_path, output_path) as copy,
    ):
        migrations.delete_sessions(copy, migrations.FORMAT_VERSION)
    return output_path


def restore_backup(backup_path: Path, directory: Path) -> Project:
    """Create a project from a backup, migrating it if its format is older.

    Args:
        backup_path: The backup, which is not modified.
        directory: A new or empty directory.

    Raises:
        UnsupportedFormatError: If the file is not a backup, or a newer lls48 wrote it.
        CorruptDatabaseError: If the backup is corrupt.
        InputError: If the backup does not exist, or `directory` is not empty.
    """
    if not is_readable_file(backup_path):
        raise InputError(f"The backup file {backup_path} does not exist.")
    with translate_database_errors(backup_path), closing(open_database(backup_path)) as source:
        version = migrations.read_format_version(source, backup_path)
        create_project_directory(directory)
        with copy_database(source, backup_path, directory / DATABASE_FILE) as copy:
            migrations.delete_sessions(copy, version)
            migrations.migrate_database(copy, version)
    return Project(directory)


def _is_earlier_backup(project: Project, path: Path) -> bool:
    """Return whether `path` is a backup of `project` whose audit log is a prefix of its own."""
    if path.resolve().name.lower() == DATABASE_FILE:  # A project's live database.
        return False
    project_id_query = "SELECT id FROM project"
    try:
        with closing(open_database(path, is_immutable=True)) as db:
            version = migrations.read_format_version(db, path)
            backup_project_id = db.fetch_value(project_id_query)
            backup_events = migrations.read_event_keys(db, version)
    except sqlite3.DatabaseError, UnsupportedFormatError:
        return False
    with project.begin_read() as db:
        events = migrations.read_event_keys(db, migrations.FORMAT_VERSION)
        is_same_project = backup_project_id == db.fetch_value(project_id_query)
    return is_same_project and backup_events == events[: len(backup_events)]
