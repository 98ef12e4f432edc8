"""The output directory of the demo. tests/end_to_end/test_demo.py runs the whole pipeline."""

import pytest

from lls48.datasets.install_manifest import STATE_DIRECTORY
from lls48.demo.pipeline import DATA_DIRECTORY, MARKER_FILE, check_demo_directory
from lls48.errors import OutputExistsError


def test_demo_rejects_a_directory_with_other_files(cli, tmp_path):
    (tmp_path / "notes.json").write_text("{}")
    assert "notes.json" in cli("demo", tmp_path, ok=False).error


def test_demo_reuses_its_directory_unless_it_contains_a_download(tmp_path):
    (tmp_path / MARKER_FILE).touch()
    (tmp_path / DATA_DIRECTORY).mkdir()
    check_demo_directory(tmp_path)
    (tmp_path / DATA_DIRECTORY / STATE_DIRECTORY).mkdir()
    with pytest.raises(OutputExistsError, match=DATA_DIRECTORY):
        check_demo_directory(tmp_path)
