"""A full disk or a denied permission is reported with the path that the user gave."""

import errno
import os
import shutil

import pytest

from lls48 import Predictions
from lls48.utils.files import TEMPORARY_SUFFIX, write_atomically, write_text
from lls48.utils.storage_errors import describe_os_error
from tests.support.storage import create_public_directory, deny_access


@pytest.mark.parametrize(
    "failure",
    [
        OSError(errno.ENOSPC, "No space left on device"),
        OSError(errno.ENOSPC, "No space left on device", "/source"),
        RuntimeError("I/O error: No space left on device (os error 28)"),
    ],
)
def test_full_disk_names_the_destination_and_preserves_its_content(tmp_path, failure):
    path = tmp_path / "weights"
    path.write_text("earlier")
    with pytest.raises(OSError) as error_info, write_atomically(path) as temporary_path:
        temporary_path.write_text("partial")
        raise failure
    assert error_info.value.errno == errno.ENOSPC
    assert str(path) in describe_os_error(error_info.value)
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["earlier"]


def test_submit_to_a_full_disk_names_the_board(cli, dataset, tmp_path, monkeypatch):
    board_directory = tmp_path / "board"
    predictions_path = tmp_path / "predictions.csv"
    Predictions(dataset.frame_ids, dataset.labels()).write(predictions_path)
    cli("leaderboard", "init", board_directory, "--data", dataset.root)
    copy_file = shutil.copyfile

    def copy_unless_into_board(source, target):
        if target.is_relative_to(board_directory):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), source, None, target)
        copy_file(source, target)

    monkeypatch.setattr(shutil, "copyfile", copy_unless_into_board)
    command = ["leaderboard", "submit", board_directory, predictions_path, "--name", "Entry"]
    error = cli(*command, ok=False).error
    assert f"{board_directory}/files/" in error
    assert TEMPORARY_SUFFIX not in error


def test_denied_permission_names_the_path_and_its_mode(cli):
    with create_public_directory() as directory:
        board_directory = directory / "board"
        cli("leaderboard", "init", board_directory)
        cli("leaderboard", "add-team", board_directory, "Lab")
        with deny_access(board_directory):
            error = cli("leaderboard", "add-team", board_directory, "Lab", ok=False).error
    assert f"{os.strerror(errno.EACCES)}: {board_directory}" in error
    assert "d---------" in error


def test_write_to_a_read_only_directory_names_the_destination():
    with create_public_directory() as directory:
        path = directory / "new.txt"
        with deny_access(directory, 0o555), pytest.raises(PermissionError) as error_info:
            write_text(path, "")
    assert error_info.value.filename == str(path)
