"""Folds, subsets and record views of a `Dataset`."""

import numpy as np
import pytest

import lls48


def test_folds_partition_the_cases(dataset):
    folds = dataset.folds()
    for fold in folds:
        assert sorted(fold.train.cases + fold.test.cases) == dataset.cases
    assert sorted(case for fold in folds for case in fold.test.cases) == dataset.cases


def test_procedures_frames_and_pandas_views_agree(dataset):
    clips = [clip for procedure in dataset.procedures() for clip in procedure.clips]
    frames = [frame for clip in clips for frame in clip.frames]
    assert frames == list(dataset.frames())
    assert [frame.step for frame in frames] == dataset.to_pandas().step.tolist()


def test_plot_clip_draws_one_axis_per_frame(dataset):
    assert len(lls48.plot_clip(dataset, "VID01/01_002").axes) == 5


def test_where_requires_a_boolean_mask(dataset):
    assert len(dataset.where(dataset.to_pandas().case == "VID01")) == 15
    with pytest.raises(lls48.InputError, match=str(len(dataset))):
        dataset.where(np.array([1, 2, 3]))


def test_select_rejects_an_unknown_case_unless_missing_ok(dataset):
    with pytest.raises(lls48.InputError, match="'VID1'"):
        dataset.select(["VID1", "VID02"])
    assert dataset.select(["VID1", "vid02"], missing_ok=True).cases == ["VID02"]
