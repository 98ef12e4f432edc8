"""The CholecT45 reader."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import lls48
from lls48.datasets.catalog import CHOLECT45, load_cholec_actions
from lls48.errors import FileFormatError, InputError
from tests.support.dataset_files import build_cholec_class_names, write_empty_files
from tests.support.files import CSV_VARIANT_WRITERS, read_rows, write_rows

FRAME_NUMBERS = (0, 1, 2, 7)


@pytest.fixture
def label_path(tmp_path):
    """The label file of a one-video copy in which frame N has the triplets N and 99."""
    path = tmp_path / "triplet/VID01.txt"
    path.parent.mkdir()
    rows = [
        [number, *(int(triplet in (number, 99)) for triplet in range(100))]
        for number in FRAME_NUMBERS
    ]
    write_rows(path, rows)
    return path


def write_class_mappings(root):
    (root / "dict").mkdir()
    for kind, names in build_cholec_class_names().items():
        lines = [f"{index}:{name}\n" for index, name in enumerate(names)]
        (root / f"dict/{kind}.txt").write_text("".join(lines))


@pytest.mark.parametrize("variant", CSV_VARIANT_WRITERS)
def test_reader_accepts_csv_variant(tmp_path, label_path, variant):
    CSV_VARIANT_WRITERS[variant](label_path, read_rows(label_path))
    expected_labels = [[number, 99] for number in FRAME_NUMBERS]
    assert lls48.open_dataset(tmp_path).get_column("triplet") == expected_labels


def test_reader_accepts_scientific_notation(tmp_path, label_path):
    np.savetxt(label_path, np.array(read_rows(label_path), float), delimiter=",")
    assert len(lls48.open_dataset(tmp_path)) == len(FRAME_NUMBERS)


def test_reader_ignores_unrelated_files(tmp_path, label_path):
    shutil.copyfile(label_path, label_path.with_name("VID01 (1).txt"))
    image_names = ["000000.jpg", "000001.png", "000001 (1).png", "000005.png"]
    write_empty_files(tmp_path / "data/VID01", image_names)
    dataset = lls48.open_dataset(tmp_path)
    assert dataset.frame_ids == [f"VID01/{number:06d}" for number in FRAME_NUMBERS]
    assert dataset.get_column("image")[:2] == ["VID01/000000.jpg", "VID01/000001.png"]
    assert "90,489" in dataset.unofficial_reason


def test_directory_names_match_in_any_letter_case(tmp_path):
    (tmp_path / "Triplet").mkdir()
    (tmp_path / "Triplet/vid01.TXT").write_text("0,1" + ",0" * 99)
    write_empty_files(tmp_path / "Data/vid01", ["000000.jpg"])
    assert lls48.open_dataset(tmp_path).images.paths == ["Data/vid01/000000.jpg"]


def test_invalid_first_row_is_not_skipped_as_a_title(tmp_path, label_path):
    rows = read_rows(label_path)
    rows[0][1] = "n/a"
    write_rows(label_path, rows)
    with pytest.raises(InputError, match="'n/a'"):
        lls48.open_dataset(tmp_path)


def test_wrong_column_count_is_rejected(tmp_path, label_path):
    write_rows(label_path, [row[:-2] for row in read_rows(label_path)])
    with pytest.raises(FileFormatError, match=r"VID01\.txt.* 99 "):
        lls48.open_dataset(tmp_path)


@pytest.mark.slow
def test_copy_is_official_only_with_all_frames(tmp_path, label_path, monkeypatch):
    write_class_mappings(tmp_path)
    videos = set().union(*CHOLECT45.splits["cross-validation"].folds)
    for video in videos - {label_path.stem}:
        shutil.copyfile(label_path, label_path.with_stem(video))
    assert "180" in lls48.open_dataset(tmp_path).unofficial_reason
    monkeypatch.setattr("lls48.datasets.cholect45.CHOLECT45", replace(CHOLECT45, frame_count=180))
    assert lls48.open_dataset(tmp_path).unofficial_reason is None


@pytest.mark.parametrize("line", ["5:irrigator", "7:stapler", "6 stapler"])
def test_malformed_class_mapping_is_rejected(tmp_path, label_path, line):
    write_class_mappings(tmp_path)
    with (tmp_path / "dict/instrument.txt").open("a") as file:
        file.write(line)
    with pytest.raises(FileFormatError, match=r"instrument\.txt"):
        lls48.open_dataset(tmp_path)


def test_text_in_class_mapping_is_skipped_with_a_warning(tmp_path, label_path, caplog):
    write_class_mappings(tmp_path)
    path = tmp_path / "dict/verb.txt"
    path.write_text(f"Title\n{path.read_text()}# Comment\nFootnote\n")
    assert lls48.open_dataset(tmp_path).actions == load_cholec_actions()
    (message,) = caplog.messages
    assert "Footnote" in message


def test_publishers_class_mappings_define_the_official_triplets(
    external_data, tmp_path, label_path
):
    shutil.copytree(external_data / "data/cholect45-dict", tmp_path / "dict")
    assert lls48.open_dataset(tmp_path).actions == load_cholec_actions()
