"""Predictions that are saved as one file for each video."""

import numpy as np
import pytest

import lls48
from lls48.errors import FileFormatError
from lls48.evaluation.errors import PredictionMismatchError
from tests.support.predictions import write_phase_file


@pytest.mark.parametrize(("row_count", "expected_frame_count"), [(15, 150), (14, 140)])
def test_directory_of_arrays_is_scored(dataset, tmp_path, row_count, expected_frame_count):
    for case in dataset.cases:
        labels = dataset.select(case).labels()
        np.save(tmp_path / f"{case}_pred.npy", labels[:row_count])
        np.save(tmp_path / f"{case}_gt.npy", 1 - labels)
    result = lls48.evaluate(tmp_path, dataset)
    assert result.protocol.frames == expected_frame_count
    assert result.metrics["ap_ivt"].mean == 1


@pytest.mark.parametrize(
    ("array", "error_class", "offending_value"),
    [
        (np.zeros((15, 7)), PredictionMismatchError, "7 scores"),
        (np.zeros(15, int), PredictionMismatchError, "5 steps, 18 tasks"),
        (np.zeros((9, 12)), PredictionMismatchError, "9 rows"),
        (np.zeros((15, 12, 1)), FileFormatError, r"\[15, 12, 1\]"),
        (np.array([{}]), FileFormatError, "VID01.npy"),
    ],
)
def test_invalid_array_is_rejected(dataset, tmp_path, array, error_class, offending_value):
    np.save(tmp_path / "VID01.npy", array)
    with pytest.raises(error_class, match=offending_value):
        lls48.evaluate(tmp_path / "VID01.npy", dataset)


def test_array_at_25_fps_is_sampled_once_per_second(tmp_path):
    phases = np.repeat(range(7), 10)
    write_phase_file(tmp_path / "labels/video41-phase.txt", phases)
    np.save(tmp_path / "video41.npy", phases.repeat(25))
    result = lls48.evaluate(tmp_path / "video41.npy", lls48.open_dataset(tmp_path / "labels"))
    assert result.protocol.frames == 70
    assert result.metrics["phase_accuracy"].mean == 1


def test_concatenated_test_videos_are_scored(tmp_path):
    for video_number, phases in [(1, "000"), (41, "0123"), (42, "456")]:
        write_phase_file(tmp_path / f"video{video_number:02d}-phase.txt", phases)
    (tmp_path / "pred.txt").write_text("Frame Phase\n0 0\n1 1\n2 2\n3 4\n4 5\n")
    result = lls48.evaluate(tmp_path / "pred.txt", lls48.open_dataset(tmp_path))
    assert result.protocol.frames == 5
    assert result.metrics["phase_accuracy"].mean == 1
