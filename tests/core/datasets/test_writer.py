"""Writing the plain layout."""

import numpy as np
import pytest

import lls48
from lls48.datasets.verification import verify_dataset
from tests.support.dataset_files import create_plain_dataset
from tests.support.files import read_rows


@pytest.mark.parametrize("table_format", ["csv", "parquet"])
def test_written_dataset_reads_back_unchanged(dataset, tmp_path, table_format):
    subset = dataset.select(["VID01", "VID02"])
    lls48.write_dataset(subset, tmp_path / "plain", table=table_format)
    copy = lls48.open_dataset(tmp_path / "plain")
    assert copy.card == subset.card
    assert copy.table == subset.table
    np.testing.assert_array_equal(copy.images[7], subset.images[7])
    report = verify_dataset(copy.root)
    assert report.is_ok
    assert report.intact_file_count == len(subset) + 2


def test_convert_rejects_a_non_empty_output_directory(cli, synthetic_directory, tmp_path):
    output_directory = tmp_path / "plain"
    command = ["convert", "--data", synthetic_directory, "--out", output_directory, "--labels-only"]
    cli(*command, "--parquet")
    file_names = {path.name for path in output_directory.iterdir()}
    assert file_names == {"checksums.json", "dataset.json", "frames.parquet"}
    assert str(output_directory) in cli(*command, ok=False).error


def test_spreadsheet_formulas_are_escaped(tmp_path):
    dataset = create_plain_dataset(tmp_path)
    lls48.write_dataset(dataset, tmp_path / "copy", images=False)
    assert "'=left" in read_rows(tmp_path / "copy/frames.csv")[1]
    assert lls48.open_dataset(tmp_path / "copy").get_column("video") == dataset.get_column("video")


def test_missing_image_is_reported(tmp_path):
    dataset = create_plain_dataset(tmp_path)
    with pytest.raises(lls48.InputError, match=r"9\.png") as error_info:
        lls48.write_dataset(dataset, tmp_path / "copy")
    assert "--labels-only" in error_info.value.hint
