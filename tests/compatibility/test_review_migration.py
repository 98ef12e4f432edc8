"""The migration of review databases that the released version wrote, in format 1."""

import logging
import re
import sqlite3
from contextlib import closing

import pytest

from lls48_annotation_app.domain.clip_state import ClipState
from lls48_annotation_app.domain.errors import ProjectInUseError, UnsupportedFormatError
from lls48_annotation_app.exchange.backup import create_backup, restore_backup
from lls48_annotation_app.exchange.create_project import create_project
from lls48_annotation_app.storage import migrations
from lls48_annotation_app.storage.clip_attributes import index_clip
from lls48_annotation_app.storage.clips import list_clips
from lls48_annotation_app.storage.project import DATABASE_FILE, Project


@pytest.fixture
def database_path(released_files):
    return released_files / "project" / DATABASE_FILE


def run_query(path, query):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(query).fetchall()


def read_version(path):
    return run_query(path, "PRAGMA user_version")[0][0]


def dump_database(path):
    with closing(sqlite3.connect(path)) as db:
        return list(db.iterdump())


def read_schema(path):
    """Return each schema object's SQL, without comments, quotes or whitespace."""
    rows = run_query(path, "SELECT name, sql FROM sqlite_schema")
    return {name: re.sub(r'--.*|["\s]', "", sql or "") for name, sql in rows}


def test_migrated_schema_equals_new_schema(database_path, dataset, tmp_path):
    assert read_version(database_path) == 1
    Project(database_path.parent)
    new_path = create_project(tmp_path / "new", dataset).database_path
    assert read_schema(database_path) == read_schema(new_path)
    assert read_version(database_path) == read_version(new_path) == migrations.FORMAT_VERSION
    assert run_query(database_path, "PRAGMA foreign_key_check") == []


def test_migration_writes_one_private_backup_of_old_database(database_path, caplog):
    original_dump = dump_database(database_path)
    with caplog.at_level(logging.INFO):
        Project(database_path.parent)
    Project(database_path.parent)
    (backup_path,) = database_path.parent.glob("backups/*")
    assert read_version(backup_path) == 1
    assert dump_database(backup_path) == original_dump
    assert backup_path.stat().st_mode & 0o777 == 0o600
    assert str(backup_path) in caplog.text


def test_migration_keeps_audit_log_rows_and_their_json_keys(database_path):
    original_rows = run_query(database_path, "SELECT * FROM history")
    with Project(database_path.parent).begin_read() as db:
        assert [tuple(row) for row in db.execute("SELECT * FROM audit_log")] == original_rows
        stored_states = db.fetch_column(
            "SELECT state_after FROM audit_log WHERE state_after NOTNULL"
        )
    assert stored_states
    for state_json in stored_states:
        assert ClipState.model_validate_json(state_json).model_dump_json() == state_json


@pytest.mark.parametrize("project_name", ["project", "blind-project"])
def test_migrated_attributes_equal_rebuilt_attributes(released_files, project_name):
    def read_attributes(db):
        return [
            set(map(tuple, db.execute("SELECT * FROM clip_attributes"))),
            set(map(tuple, db.execute("SELECT * FROM attribute_counts WHERE clip_count > 0"))),
        ]

    with Project(released_files / project_name).begin_write() as db:
        migrated_attributes = read_attributes(db)
        for clip in list_clips(db):
            index_clip(db, clip.id, clip.video, clip.state)
        assert read_attributes(db) == migrated_attributes


def test_failed_migration_rolls_back(database_path):
    run_query(database_path, "UPDATE drafts SET draft = 'not JSON'")  # Fails after every rename.
    original_dump = dump_database(database_path)
    with pytest.raises(sqlite3.OperationalError):
        Project(database_path.parent)
    assert read_version(database_path) == 1
    assert dump_database(database_path) == original_dump


def test_migration_does_not_start_without_backup(database_path):
    (database_path.parent / "backups").write_text("A file, in place of the directory.")
    with pytest.raises(OSError):
        Project(database_path.parent)
    assert read_version(database_path) == 1


def test_migration_is_rejected_while_server_has_database_open(database_path, monkeypatch):
    monkeypatch.setattr(migrations, "EXCLUSIVE_LOCK_TIMEOUT_MS", 10)
    with closing(sqlite3.connect(database_path)) as server_connection:
        server_connection.execute("PRAGMA journal_mode = WAL")
        server_connection.execute("SELECT id FROM project").fetchall()
        with pytest.raises(ProjectInUseError):
            Project(database_path.parent)
        assert read_version(database_path) == 1
    Project(database_path.parent)
    assert read_version(database_path) == migrations.FORMAT_VERSION


def test_restore_migrates_copy_and_leaves_backup_unchanged(released_files, tmp_path):
    backup_path = released_files / "backup.sqlite"
    original_content = backup_path.read_bytes()
    project = restore_backup(backup_path, tmp_path / "restored")
    assert read_version(project.database_path) == migrations.FORMAT_VERSION
    assert backup_path.read_bytes() == original_content
    assert [path.name for path in project.directory.iterdir()] == [DATABASE_FILE]


def test_backup_replaces_format_1_backup_of_same_project(released_files):
    backup_path = released_files / "backup.sqlite"
    create_backup(Project(released_files / "project"), backup_path)
    assert read_version(backup_path) == migrations.FORMAT_VERSION


@pytest.mark.parametrize(
    ("pragma", "expected_value"),
    [
        ("user_version = 99", "99"),
        ("user_version = 0", DATABASE_FILE),
        ("application_id = 0", DATABASE_FILE),
    ],
)
def test_newer_or_foreign_database_is_rejected_unchanged(
    database_path, tmp_path, pragma, expected_value
):
    run_query(database_path, f"PRAGMA {pragma}")
    original_content = database_path.read_bytes()
    with pytest.raises(UnsupportedFormatError, match=expected_value):
        Project(database_path.parent)
    with pytest.raises(UnsupportedFormatError, match=expected_value):
        restore_backup(database_path, tmp_path / "restored")
    assert database_path.read_bytes() == original_content
    assert not (tmp_path / "restored").exists()
