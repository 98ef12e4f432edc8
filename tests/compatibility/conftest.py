import pytest
import torch

import lls48
from tests.compatibility.fingerprints import extract_archive

torch.set_num_threads(1)  # Tests run side by side.


@pytest.fixture(scope="session")
def extracted_archive(tmp_path_factory):
    return extract_archive(tmp_path_factory.mktemp("format_v1"))


@pytest.fixture
def released_files(extracted_archive, tmp_path):
    """A private copy of the files that the released version wrote."""
    return extracted_archive.copy(tmp_path / "stored")


@pytest.fixture
def dataset(released_files):
    return lls48.open_dataset(released_files / "data")
