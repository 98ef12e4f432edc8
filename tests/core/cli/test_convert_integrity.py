"""`convert` never gives a corrupt image a valid checksum."""

import json

import cv2
import numpy as np
import pytest

from lls48.datasets.synthetic import generate_dataset
from tests.support.files import read_rows, write_rows

MANIFEST_PATH = "manifests/checksums.json"


@pytest.fixture
def source(tmp_path):
    generate_dataset(tmp_path / "source", case_count=5, clips_per_case=1)
    return tmp_path / "source"


@pytest.mark.parametrize("corruption", ["empty", "swapped", "empty without a manifest"])
def test_convert_rejects_a_corrupt_image_until_it_is_restored(cli, source, tmp_path, corruption):
    image_path, other_image_path = sorted(source.rglob("*.png"))[:2]
    original_content = image_path.read_bytes()
    image_path.write_bytes(other_image_path.read_bytes() if corruption == "swapped" else b"")
    if corruption == "empty without a manifest":
        (source / MANIFEST_PATH).unlink()
    command = ["convert", "--data", source, "--out", tmp_path / "copy"]
    assert str(image_path) in cli(*command, ok=False).error
    cli("verify", "--data", tmp_path / "copy", ok=False)
    image_path.write_bytes(original_content)
    cli(*command)


def test_convert_accepts_an_unlisted_image_and_reports_an_edited_table(cli, source, tmp_path):
    image_path = next(source.rglob("*.png"))
    cv2.imwrite(image_path, np.zeros((8, 8, 3), np.uint8))
    entries = json.loads((source / MANIFEST_PATH).read_text())["files"]
    other_entries = [entry for entry in entries if source / entry["path"] != image_path]
    (source / MANIFEST_PATH).write_text(json.dumps({"files": other_entries}))
    label_path = source / "dataframe/LLS48_TRI195.csv"
    write_rows(label_path, read_rows(label_path)[:-1])
    outcome = cli("convert", "--data", source, "--out", tmp_path / "copy")
    assert label_path.name in outcome.out + outcome.error
