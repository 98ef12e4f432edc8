import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import lls48
from lls48.cli import main
from lls48.datasets import synthetic


@pytest.fixture(autouse=True)
def private_directories(tmp_path, monkeypatch):
    monkeypatch.setenv("LLS48_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("LLS48_DATA", str(tmp_path / "default-data"))


@pytest.fixture(scope="session")
def external_data():
    """The directory of real files and reference tools that are not part of the project."""
    if not os.environ.get("LLS48_TEST_DATA"):
        pytest.skip("LLS48_TEST_DATA is not set")
    directory = Path(os.environ["LLS48_TEST_DATA"]).resolve()
    return directory if (directory / "data").is_dir() else directory.parent


@pytest.fixture(scope="session")
def make_replica(external_data, tmp_path_factory):
    def write_replica(*options):
        directory = tmp_path_factory.mktemp("replica") / "out"
        script_path = external_data / "tools/replica.py"
        subprocess.run([sys.executable, script_path, directory, *map(str, options)], check=True)
        return directory

    return write_replica


@pytest.fixture(scope="session")
def replica(make_replica):
    return make_replica("--clips", 96)


@pytest.fixture(scope="session")
def synthetic_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("synthetic")
    synthetic.generate_dataset(directory, case_count=10, clips_per_case=3)
    return directory


@pytest.fixture
def dataset(synthetic_directory):
    return lls48.open_dataset(synthetic_directory)


@pytest.fixture
def dataset_copy(synthetic_directory, tmp_path):
    """A copy of the synthetic dataset that a test may modify."""
    return Path(shutil.copytree(synthetic_directory, tmp_path / "data"))


@pytest.fixture(scope="module")
def running_browser():
    # Imported here, because GPU hosts may lack Playwright.
    from tests.support.browser import find_chromium, launch_chromium

    if not find_chromium():
        pytest.skip("Chromium is not on the PATH, and LLS48_CHROMIUM is not set")
    with launch_chromium() as instance:
        yield instance


@pytest.fixture
def browser(running_browser):
    yield running_browser
    for context in running_browser.contexts:
        context.close()  # An open clip keeps playing, and would slow every later test.


@dataclass
class CliResult:
    code: int
    out: str
    error: str

    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    def run_cli(*arguments, ok=True):
        with pytest.raises(SystemExit) as exit_info:
            main([str(argument) for argument in arguments])
        out, error = capsys.readouterr()
        code = exit_info.value.code or 0
        if isinstance(code, str):  # Python would print it, and exit with 1.
            error += code
            code = 1
        result = CliResult(code, out, error)
        assert (result.code == 0) == ok, result
        return result

    return run_cli
