"""Format detection, and what a reader's declaration enables."""

import pytest

import lls48
from lls48.datasets import check_not_dataset_table, registry
from lls48.datasets.reader import DatasetReader, Problem
from lls48.datasets.verification import verify_dataset
from lls48.errors import ConfigurationError, OutputExistsError


@pytest.fixture
def custom_format_directory(dataset, tmp_path, monkeypatch):
    """A directory in a format that only this fixture registers."""
    reader = DatasetReader(
        name="custom",
        markers=("custom.txt",),
        read=lambda root: dataset,
        tables=("tables/custom.csv",),
        manifest="custom-checksums.json",
        is_manifest_required=True,
        check=lambda dataset: [Problem("custom.txt", "mismatched")],
    )
    monkeypatch.setattr(registry, "READERS", (*registry.READERS, reader))
    (tmp_path / "custom.txt").touch()
    return tmp_path


def test_registered_reader_opens_its_format(custom_format_directory, dataset):
    assert lls48.open_dataset(custom_format_directory) is dataset


def test_registered_reader_reserves_its_tables(custom_format_directory):
    check_not_dataset_table(custom_format_directory / "custom.csv")
    with pytest.raises(OutputExistsError, match=r"Custom\.csv"):
        check_not_dataset_table(custom_format_directory / "tables/Custom.csv")


def test_registered_reader_extends_verification(custom_format_directory):
    problems = verify_dataset(custom_format_directory).problems
    assert Problem("custom-checksums.json", "missing") in problems
    assert Problem("custom.txt", "mismatched") in problems


@pytest.mark.parametrize("reader", registry.READERS, ids=lambda reader: reader.name)
def test_each_marker_selects_its_reader(reader, tmp_path):
    for index, marker in enumerate(reader.markers):
        root = tmp_path / str(index)
        path = root / marker.replace("*", "01")
        path.parent.mkdir(parents=True)
        path.touch()
        assert registry.find_reader(root) is reader


def test_option_of_another_format_is_rejected(synthetic_directory):
    with pytest.raises(ConfigurationError, match=r"label_fps=25.*Cholec80"):
        lls48.open_dataset(synthetic_directory, label_fps=25)


def test_error_for_a_subdirectory_suggests_the_dataset_directory(synthetic_directory):
    with pytest.raises(ConfigurationError) as error_info:
        lls48.open_dataset(synthetic_directory / "dict")
    assert f" {synthetic_directory} " in str(error_info.value)


def test_missing_default_directory_suggests_download(cli):
    assert "lls48 download" in cli("info", ok=False).error
