import pytest

from lls48.errors import OutputExistsError
from lls48.utils.output_directory import check_output_directory


def test_hidden_and_system_entries_are_ignored(tmp_path):
    (tmp_path / ".DS_Store").touch()
    (tmp_path / "lost+found").mkdir()
    check_output_directory(tmp_path)


def test_hidden_marker_is_accepted_only_by_its_writer(tmp_path):
    (tmp_path / ".clips").mkdir()
    check_output_directory(tmp_path, [".clips"])
    with pytest.raises(OutputExistsError, match=r"\.clips"):
        check_output_directory(tmp_path, [".being-written"])


def test_file_is_rejected(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(OutputExistsError, match=r"notes\.txt"):
        check_output_directory(tmp_path / "notes.txt")
