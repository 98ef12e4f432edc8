import shutil

import pytest

from lls48.datasets.synthetic import generate_dataset
from tests.support.download_server import serve_directory, write_release


@pytest.fixture(scope="session")
def source_directory(tmp_path_factory):
    """A dataset of 25 frames."""
    directory = tmp_path_factory.mktemp("source")
    generate_dataset(directory, case_count=5, clips_per_case=1)
    return directory


@pytest.fixture(scope="session")
def release_directory(source_directory, tmp_path_factory):
    """The metadata archive and three image archives of `source_directory`."""
    directory = tmp_path_factory.mktemp("published") / "release"
    write_release(source_directory, directory, images_per_archive=10)
    return directory


@pytest.fixture
def server(release_directory, tmp_path):
    """A server of a copy of the release, which a test may modify."""
    with serve_directory(
        shutil.copytree(release_directory, tmp_path / "release")
    ) as running_server:
        yield running_server


@pytest.fixture
def root(tmp_path):
    """The default dataset directory, which `download` installs into."""
    return tmp_path / "default-data"
