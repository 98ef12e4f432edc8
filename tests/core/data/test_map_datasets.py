import pickle

import numpy as np
import pytest

import lls48


@pytest.fixture
def single_case(dataset):
    return dataset.select(dataset.cases[:1])


def test_frame_dataset_is_pickled_without_its_pixels(single_case):
    frames = lls48.FrameDataset(single_case, size=(64, 96))
    content = pickle.dumps(frames)
    sample = pickle.loads(content)[9]
    assert len(content) < sample["image"].nbytes
    assert sample["image"].shape == (3, 64, 96)
    np.testing.assert_array_equal(sample["image"], frames[9]["image"])
    assert np.flatnonzero(sample["triplet"]).tolist() == single_case.get_column("triplet")[9]


@pytest.mark.parametrize(
    ("length", "expected_frame_numbers"),
    [(5, ["12345", "12345"]), (3, ["123", "345", "123"]), (7, ["1234555", "1234555"])],
)
def test_clip_dataset_windows_stay_within_a_segment(single_case, length, expected_frame_numbers):
    clips = lls48.ClipDataset(single_case, size=16, length=length)
    for index, expected in enumerate(expected_frame_numbers):
        assert "".join(frame_id[-1] for frame_id in clips[index]["frame_id"]) == expected
    assert clips[0]["image"].shape == (length, 3, 16, 16)
