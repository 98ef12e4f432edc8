import subprocess
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from lls48.errors import ConfigurationError, DataLeakageError, InputError
from lls48.schema.sampling import Sampling
from lls48_baselines import open_models, predict_video
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.data.output_spec import Target
from lls48_baselines.inference import video_leakage
from lls48_baselines.postprocessing.probabilities import compute_instrument_probabilities
from tests.support.videos import needs_ffmpeg


@pytest.fixture
def model(get_shared_run):
    return open_models([get_shared_run("finetune", folds=(0, 1))])[0]


@pytest.fixture
def video_path(dataset, tmp_path):
    """One clip of a case that fold 0 trains on and fold 1 tests."""
    test_set = dataset.fold(1).test
    frames = np.stack([test_set.images[row] for row in range(5)])
    _, height, width, _ = frames.shape
    path = tmp_path / "in.mp4"
    command = ["ffmpeg", "-v", "error", "-f", "rawvideo", "-pix_fmt", "rgb24"]
    command += ["-s", f"{width}x{height}", "-r", "1", "-i", "-", "-crf", "10", path]
    subprocess.run(command, input=frames.tobytes(), check=True)
    return path


@needs_ffmpeg
@pytest.mark.slow
def test_training_recording_is_predicted_only_by_folds_that_held_it_out(model, video_path):
    predictions = predict_video([model], video_path)
    assert model.name in predictions.notes[-1]
    expected = predict_video([replace(model, folds={1: model.folds[1]})], video_path)
    np.testing.assert_array_equal(predictions.triplet, expected.triplet)
    with pytest.raises(DataLeakageError, match=video_path.name):
        predict_video([replace(model, folds={0: model.folds[0]})], video_path)


@needs_ffmpeg
@pytest.mark.slow
@pytest.mark.parametrize(("sizes", "expected_count"), [((48, 48), 1), ((48, 128, 160), 2)])
def test_recording_window_is_hashed_once_for_all_models(
    model, video_path, monkeypatch, sizes, expected_count
):
    hash_window = Mock(wraps=video_leakage.hash_middle_window)
    monkeypatch.setattr(video_leakage, "hash_middle_window", hash_window)
    predict_video([replace(model, size=size) for size in sizes], video_path)
    assert hash_window.call_count == expected_count


def test_models_with_different_sampling_are_rejected(get_shared_run):
    (model,) = open_models([get_shared_run("prior")])
    other_model = replace(model, name="other", sampling=Sampling(step=2))
    with pytest.raises(ConfigurationError, match="other"):
        predict_video([model, other_model], "in.mp4")


def test_timeline_never_replaces_another_page(get_shared_run, tmp_path):
    page_path = tmp_path / "notes.html"
    page_path.write_text("mine")
    with pytest.raises(InputError, match=page_path.name):
        predict_video(open_models([get_shared_run("prior")]), "in.mp4", page_path)


def test_instrument_probabilities_come_from_the_instrument_head(dataset):
    target = Target(dataset.vocabulary)
    triplet_count, instrument_count, *_ = target.head_sizes
    logits = torch.full((len(dataset), target.outputs), 9.0)
    logits[:, triplet_count : triplet_count + instrument_count] = 0
    probabilities = compute_instrument_probabilities(
        logits, target, FrameSequence(dataset, None), 1
    )
    np.testing.assert_allclose(probabilities, np.full((len(dataset), instrument_count), 0.5))
