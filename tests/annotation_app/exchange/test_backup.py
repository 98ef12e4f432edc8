import pytest

from lls48 import InputError
from lls48_annotation_app.auth.sessions import authenticate_token, create_session
from lls48_annotation_app.domain.errors import CorruptDatabaseError
from lls48_annotation_app.exchange.backup import create_backup, restore_backup
from lls48_annotation_app.storage.project import Project
from tests.support.review_project import PASSWORD, ProjectDriver


def test_restored_backup_has_labels_and_accounts_but_no_sessions(driver, tmp_path, cli):
    backup_path = tmp_path / "backup.sqlite"
    token = create_session(driver.project, "rae", PASSWORD)
    driver.decide("rae", 1, step=4)
    cli("review", "backup", driver.project.directory, "--out", backup_path)
    driver.decide("rae", 2)
    cli("review", "restore", tmp_path / "restored", backup_path)

    restored_driver = ProjectDriver(Project(tmp_path / "restored"), roles={})
    assert restored_driver.load_clip(1).state.labels["step"][0] == (4,)
    assert restored_driver.load_clip(2).state.status == "review"
    assert authenticate_token(restored_driver.project, token) is None
    assert create_session(restored_driver.project, "rae", PASSWORD)


def test_restore_rejects_existing_project(driver):
    with pytest.raises(InputError, match=driver.project.directory.name):
        restore_backup(create_backup(driver.project), driver.project.directory)


def test_restore_rejects_corrupt_backup(driver, tmp_path):
    backup_path = create_backup(driver.project)
    backup_path.write_bytes(backup_path.read_bytes()[:-8192] + bytes(8192))
    with pytest.raises(CorruptDatabaseError, match=backup_path.name):
        restore_backup(backup_path, tmp_path / "restored")


def test_backup_rejects_name_of_dataset_table(driver, tmp_path):
    (tmp_path / "dataset.json").touch()
    with pytest.raises(InputError, match=r"frames\.parquet"):
        create_backup(driver.project, tmp_path / "frames.parquet")


def test_backup_replaces_only_earlier_backup_of_same_project(driver, blind_driver, tmp_path):
    backup_path = create_backup(driver.project, tmp_path / "backup.sqlite")
    outdated_project = restore_backup(backup_path, tmp_path / "outdated")
    driver.decide("rae", 1)
    create_backup(driver.project, backup_path)
    (tmp_path / "notes.txt").write_text("Not a backup.")
    for project, output_path in [
        (blind_driver.project, backup_path),
        (outdated_project, backup_path),
        (driver.project, outdated_project.database_path),
        (driver.project, driver.project.database_path),
        (driver.project, tmp_path / "notes.txt"),
    ]:
        original_content = output_path.read_bytes()
        with pytest.raises(InputError, match=output_path.name):
            create_backup(project, output_path)
        assert output_path.read_bytes() == original_content
