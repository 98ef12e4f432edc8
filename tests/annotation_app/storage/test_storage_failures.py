import errno
import sqlite3

import pytest

from lls48_annotation_app.domain.roles import CLI_USER
from lls48_annotation_app.exchange.backup import create_backup, restore_backup
from lls48_annotation_app.exchange.create_project import create_project
from lls48_annotation_app.storage import audit_log
from lls48_annotation_app.storage.project import Project
from tests.support.storage import create_public_directory, deny_access


@pytest.fixture
def simulate_full_disk(monkeypatch):
    """Return a function after which no database below a directory can grow."""
    original_connect = sqlite3.connect

    def limit_directory(directory):
        def connect_with_limit(database_uri, **options):
            db = original_connect(database_uri, **options)
            if database_uri.startswith(directory.as_uri()):
                db.execute("PRAGMA max_page_count = 1")  # SQLite raises it to the current size.
            return db

        monkeypatch.setattr(sqlite3, "connect", connect_with_limit)

    return limit_directory


def test_full_destination_raises_enospc_and_leaves_no_file(
    driver, dataset, simulate_full_disk, tmp_path
):
    backup_path = create_backup(driver.project)
    full_directory = tmp_path / "full"
    simulate_full_disk(full_directory)
    for write_database in (
        lambda: create_backup(driver.project, full_directory / "backup.sqlite"),
        lambda: restore_backup(backup_path, full_directory / "restored"),
        lambda: create_project(full_directory / "new", dataset),
    ):
        with pytest.raises(OSError) as error_info:
            write_database()
        assert error_info.value.errno == errno.ENOSPC
        assert error_info.value.filename.startswith(f"{full_directory}/")
    assert not [path for path in full_directory.rglob("*") if path.is_file()]


def test_full_project_disk_raises_enospc_with_database_path(driver, simulate_full_disk):
    simulate_full_disk(driver.project.directory)
    with pytest.raises(OSError) as error_info, driver.project.begin_write() as db:
        audit_log.append_event(db, CLI_USER, "export", "x" * 100_000)
    assert error_info.value.errno == errno.ENOSPC
    assert error_info.value.filename == str(driver.project.database_path)


def test_unreadable_project_raises_permission_error(dataset):
    with create_public_directory() as directory:
        create_project(directory / "project", dataset)
        with deny_access(directory / "project"), pytest.raises(PermissionError):
            Project(directory / "project")
