"""The CholecT50 reader. Only the last test needs external data."""

import json
from dataclasses import replace

import numpy as np
import pytest

import lls48
from lls48.datasets.catalog import CHOLECT50, load_cholec_actions, parse_video_number
from lls48.datasets.parsing.phase_files import has_cholec_phases
from lls48.errors import FileFormatError, InputError
from tests.support.dataset_files import (
    CHOLECT50_PHASES,
    build_cholect50_categories,
    build_triplet_map,
    write_cholect50_labels,
    write_noise_images,
)

ONE_FRAME = {0: [(7, 0)]}


def test_reader_returns_triplets_and_phases_in_time_order(tmp_path):
    # As in the real files, frames are unordered, and a triplet repeats for a second instrument.
    labels = {10: [(17, 1), (7, 1), (17, 1)], 2: [(-1, 0)], 0: [(99, -1)], 11: []}
    write_cholect50_labels(tmp_path, 1, labels)
    dataset = lls48.open_dataset(tmp_path)
    assert dataset.frame_ids == ["VID01/000000", "VID01/000002", "VID01/000010", "VID01/000011"]
    assert dataset.get_column("time") == [0, 2, 10, 11]
    assert dataset.get_column("triplet") == [[99], [], [7, 17], []]
    assert dataset.get_column("phase") == [None, 0, 1, None]


def test_vocabulary_comes_from_categories(tmp_path):
    write_cholect50_labels(tmp_path, 1, ONE_FRAME)
    dataset = lls48.open_dataset(tmp_path)
    assert dataset.actions == load_cholec_actions()
    assert dataset.vocabulary.names("phase") == CHOLECT50_PHASES
    assert has_cholec_phases(dataset)


def test_images_are_matched_by_frame_number(tmp_path):
    write_cholect50_labels(tmp_path, 1, dict.fromkeys(range(3), ONE_FRAME[0]))
    write_noise_images(tmp_path / "videos/VID01", ["000000.jpg", "000000.png", "000001.jpg"])
    images = lls48.open_dataset(tmp_path).images
    expected_names = ["000000.png", "000001.jpg", "000002.png"]
    assert images.paths == [f"videos/VID01/{name}" for name in expected_names]
    assert images[1].shape == (16, 16, 3)


def test_partial_copy_uses_the_official_splits(tmp_path):
    for video_number in (1, 4, 8, 92, 96, 103):
        write_cholect50_labels(tmp_path, video_number, ONE_FRAME)
    dataset = lls48.open_dataset(tmp_path)
    assert dataset.fold(4).test.cases == ["VID01", "VID04", "VID92"]
    assert dataset.fold(split="challenge").test.cases == ["VID92", "VID96", "VID103"]
    assert dataset.fold(split="rendezvous").validation.cases == ["VID08"]
    assert "100,863" in dataset.unofficial_reason


def test_complete_copy_is_official(tmp_path, monkeypatch):
    for fold in CHOLECT50.splits["cross-validation"].folds:
        for video in fold:
            write_cholect50_labels(tmp_path, parse_video_number(video), ONE_FRAME)
    monkeypatch.setattr("lls48.datasets.cholect50.CHOLECT50", replace(CHOLECT50, frame_count=50))
    assert lls48.open_dataset(tmp_path).unofficial_reason is None


def test_swapped_label_files_are_both_reported(cli, tmp_path):
    write_cholect50_labels(tmp_path, 1, ONE_FRAME, video=4)
    write_cholect50_labels(tmp_path, 4, ONE_FRAME, video=1)
    with pytest.raises(FileFormatError, match=r"VID01\.json.*VID04\.json"):
        lls48.open_dataset(tmp_path)
    assert "VID04.json" in cli("verify", "--data", tmp_path, ok=False).error


def test_two_label_files_of_one_video_are_rejected(tmp_path):
    path = write_cholect50_labels(tmp_path, 1, ONE_FRAME)
    path.with_name("VID1.json").write_bytes(path.read_bytes())
    with pytest.raises(FileFormatError, match=r"VID1\.json"):
        lls48.open_dataset(tmp_path)


def test_categories_may_differ_only_in_letter_case(tmp_path):
    write_cholect50_labels(tmp_path, 1, ONE_FRAME)
    categories = build_cholect50_categories()
    categories["phase"]["0"] = "Preparation"
    write_cholect50_labels(tmp_path, 2, ONE_FRAME, categories=categories)
    assert len(lls48.open_dataset(tmp_path)) == 2

    categories["phase"]["0"] = "idle"
    write_cholect50_labels(tmp_path, 2, ONE_FRAME, categories=categories)
    with pytest.raises(FileFormatError, match=r"VID02\.json"):
        lls48.open_dataset(tmp_path)


@pytest.mark.parametrize(
    ("kind", "name", "offending_value"),
    [("phase", "preparation", "preparation"), ("triplet", "grasper,fly,liver", "fly")],
    ids=["duplicate phase name", "unknown verb"],
)
def test_invalid_categories_are_rejected(tmp_path, kind, name, offending_value):
    categories = build_cholect50_categories()
    categories[kind]["1"] = name
    write_cholect50_labels(tmp_path, 1, ONE_FRAME, categories=categories)
    with pytest.raises(FileFormatError, match=rf"VID01\.json.*{offending_value}"):
        lls48.open_dataset(tmp_path)


@pytest.mark.parametrize(
    ("labels", "offending_value"),
    [([(100, 0)], "100"), ([(1.5, 0)], r"1\.5"), ([(0, 7)], "7"), ([(0, 2), (1, 3)], r"\[2, 3\]")],
)
def test_invalid_annotation_is_reported_with_its_frame(tmp_path, labels, offending_value):
    write_cholect50_labels(tmp_path, 1, {42: labels})
    with pytest.raises(FileFormatError, match=rf"VID01\.json.* 42 .*{offending_value}"):
        lls48.open_dataset(tmp_path)


def test_annotation_row_of_wrong_length_is_rejected(tmp_path):
    write_cholect50_labels(tmp_path, 1, {}, annotations={"42": [[7, 0]]})
    with pytest.raises(InputError, match=r"VID01\.json.*42"):
        lls48.open_dataset(tmp_path)


def test_reader_matches_the_publishers_files(external_data):
    root = external_data / "data/cholect50-labels"
    dataset = lls48.open_dataset(root)
    assert dataset.actions == load_cholec_actions()
    expected_map = np.loadtxt(root / "label_mapping.txt", delimiter=",", dtype=int)
    np.testing.assert_array_equal(build_triplet_map(dataset.actions), expected_map)

    document = json.loads((root / "labels/VID02.json").read_text())
    assert document["categories"] == build_cholect50_categories()
    frames = list(dataset.select(["VID02"]).frames())
    assert [frame.time for frame in frames] == sorted(map(int, document["annotations"]))
    for frame in frames:
        rows = document["annotations"][str(int(frame.time))]
        assert set(frame.triplet) == {row[0] for row in rows} - {-1}
        assert frame.phase == rows[0][14]
