"""Verification of a dataset's files."""

import os

import cv2
import numpy as np
import pytest

from lls48.datasets.lls48 import LABEL_TABLE_FILE, MANIFEST_FILE
from lls48.datasets.verification import verify_dataset
from tests.support.dataset_files import write_cholect50_labels, write_noise_images


def get_problem_kinds(root):
    """Return the kind of each problem, by absolute path."""
    return {root / problem.path: problem.kind for problem in verify_dataset(root).problems}


def test_json_output_has_stable_keys(cli, dataset_copy):
    (dataset_copy / "data/VID01/01_001/frame_00001.png").unlink()
    output = cli("verify", "--data", dataset_copy, "--json", ok=False).json()
    assert output.pop("unofficial")
    assert output == {
        "ok": False,
        "intact": 154,
        "problems": [
            {"path": "data/VID01/01_001/frame_00001.png", "fault": "missing", "detail": ""}
        ],
        "by_checksum": True,
        "left_out": 0,
    }


def test_checksums_distinguish_missing_truncated_and_altered_images(dataset_copy):
    images = sorted((dataset_copy / "data/VID01/01_001").iterdir())
    deleted, truncated, replaced, first_swapped, second_swapped = images
    deleted.unlink()
    os.truncate(truncated, 500)
    cv2.imwrite(replaced, np.zeros((4, 4, 3), np.uint8))
    first_content = first_swapped.read_bytes()
    second_swapped.replace(first_swapped)
    second_swapped.write_bytes(first_content)

    problems = verify_dataset(dataset_copy).problems
    assert [dataset_copy / problem.path for problem in problems] == images
    assert [problem.kind for problem in problems] == ["missing", "truncated", *["altered"] * 3]
    assert second_swapped.name in problems[3].detail


def test_unreadable_label_table_is_classified_by_its_checksum(dataset_copy):
    os.truncate(dataset_copy / LABEL_TABLE_FILE, 333)
    assert get_problem_kinds(dataset_copy)[dataset_copy / LABEL_TABLE_FILE] == "truncated"


@pytest.mark.parametrize("name", [LABEL_TABLE_FILE, MANIFEST_FILE])
def test_missing_marker_or_manifest_is_reported(dataset_copy, name):
    (dataset_copy / name).unlink()
    assert get_problem_kinds(dataset_copy)[dataset_copy / name] == "missing"


def test_images_are_decoded_if_there_are_no_checksums(cli, tmp_path):
    write_cholect50_labels(tmp_path, 75, dict.fromkeys(range(4), ((7, 0),)))
    names = ["000000.png", "000001.jpg", "000002.png", "000003.jpg"]
    deleted, truncated, replaced, _ = write_noise_images(tmp_path / "videos/VID75", names)
    assert "4 files" in cli("verify", "--data", tmp_path).out
    deleted.unlink()
    os.truncate(truncated, truncated.stat().st_size - 50)
    replaced.write_text("<html>Not found</html>")
    expected_kinds = {deleted: "missing", truncated: "truncated", replaced: "altered"}
    assert get_problem_kinds(tmp_path) == expected_kinds
