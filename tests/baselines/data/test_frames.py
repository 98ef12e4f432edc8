from types import SimpleNamespace

import numpy as np

from lls48_baselines.data.frame_source import FrameLayout
from lls48_baselines.data.frames import FrameSequence


def test_split_by_case_equals_selecting_each_case(dataset):
    subset = dataset.select(dataset.cases[:3])
    case_sequences = FrameSequence(subset, 32, window_length=2).split_by_case()
    for case, actual in zip(subset.cases, case_sequences, strict=True):
        expected = FrameSequence(dataset.select([case]), 32, window_length=2)
        assert actual.case_names == [case]
        assert actual.fingerprint == expected.fingerprint
        assert actual.load_images([0, 5, 6]).equal(expected.load_images([0, 5, 6]))


def test_window_of_a_custom_source_stays_within_its_segment():
    layout = FrameLayout(
        frame_ids=list("abcde"),
        case_names=["case"],
        case_slices=[slice(0, 5)],
        video_slices=[slice(0, 5)],
        segment_slices=[slice(0, 3), slice(3, 5)],
    )
    source = SimpleNamespace(
        layout=layout,
        open_images=lambda size: [np.full((size, size, 3), row, np.uint8) for row in range(5)],
    )
    windows = FrameSequence(source, 4, window_length=3).with_size(2).load_images([0, 2, 4])
    assert windows.shape == (3, 3, 2, 2, 3)
    assert windows[..., 0, 0, 0].tolist() == [[0, 0, 0], [0, 1, 2], [3, 3, 4]]
