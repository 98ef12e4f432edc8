"""The LLS48 reader."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import lls48
from lls48.datasets.catalog import LLS48
from lls48.datasets.lls48 import FOLDS_FILE, LABEL_TABLE_FILE
from lls48.errors import FileFormatError, InputError
from lls48.utils.hashing import hash_file
from tests.support.dataset_files import build_triplet_map


def test_frame_times_follow_clip_and_frame_numbers(dataset):
    assert dataset.frame_ids[4:6] == ["VID01/01_001/frame_00005", "VID01/01_002/frame_00001"]
    assert dataset.get_column("time")[4:6] == [4, 90]


def test_other_data_in_the_layout_does_not_inherit_the_license(dataset):
    assert dataset.name == "Synthetic"
    assert not dataset.card.licence
    assert list(dataset.card.splits) == ["cross-validation"]


def test_truncated_triplet_mapping_is_rejected(dataset_copy):
    path = dataset_copy / "dict/triplet_class_mapping.txt"
    path.write_text("\n".join(path.read_text().splitlines()[:-1]))
    with pytest.raises(FileFormatError, match="tri11"):
        lls48.open_dataset(dataset_copy)


def test_malformed_image_path_is_rejected(dataset_copy):
    path = dataset_copy / LABEL_TABLE_FILE
    path.write_text(path.read_text().replace("VID01/01_001/frame_00002.png", "other.png"))
    with pytest.raises(InputError, match=r"other\.png"):
        lls48.open_dataset(dataset_copy)


@pytest.mark.slow
def test_reader_matches_the_publishers_files(external_data, replica):
    dataset = lls48.open_dataset(replica / "LLS48")
    expected_map = np.loadtxt(external_data / "data/lls48/maps.txt", delimiter=",", dtype=int)
    np.testing.assert_array_equal(build_triplet_map(dataset.actions), expected_map)
    assert dataset.actions.non_null_mask.tolist() == [index < 179 for index in range(195)]
    assert dataset.card.splits == LLS48.splits

    table = pd.read_csv(dataset.root / LABEL_TABLE_FILE)
    assert dataset.get_column("image") == table.image_path.tolist()
    np.testing.assert_array_equal(dataset.labels(), table.loc[:, "tri0":"tri194"])
    assert dataset.labels("task").tolist() == table.task.tolist()
    assert {len(clip.frames) for clip in dataset.clips()} == {5}


@pytest.mark.slow
def test_copy_is_official_only_with_published_table_and_folds(replica, tmp_path, monkeypatch):
    root = shutil.copytree(replica / "LLS48", tmp_path / "copy")
    assert lls48.open_dataset(root).unofficial_reason is not None
    monkeypatch.setattr(
        "lls48.datasets.lls48.LLS48_TABLE_SHA256", hash_file(root / LABEL_TABLE_FILE)
    )
    assert lls48.open_dataset(root).unofficial_reason is None

    document = json.loads((root / FOLDS_FILE).read_text())
    document["folds"]["0"].append(document["folds"]["1"].pop())
    (root / FOLDS_FILE).write_text(json.dumps(document))
    assert FOLDS_FILE in lls48.open_dataset(root).unofficial_reason
