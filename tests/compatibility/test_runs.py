"""Runs that the released version wrote still predict, resume and accept another fold."""

import json

import numpy as np
import pytest
import torch

from lls48_baselines import open_models, predict
from lls48_baselines.methods.registry import METHODS
from tests.compatibility.fingerprints import FINGERPRINTS_PATH, compute_fingerprint
from tests.support.training import (
    format_set_options,
    get_quick_overrides,
    hash_stage_outputs,
    read_json_file,
    read_scores,
    replace_card,
)

requires_cpu = pytest.mark.skipif(
    torch.accelerator.is_available(), reason="the expected values have a CPU's random draws"
)


@pytest.fixture
def train_fold(cli, dataset):
    """A function that trains one fold with the settings of the stored runs."""

    def run_train(method, run_directory, fold_index):
        overrides = get_quick_overrides(method) | {"precision": "fp32", "validation_cases": 1}
        command = ["train", method, "--preset", "tiny", "--fold", fold_index]
        command += ["--data", dataset.root, "--out", run_directory]
        return cli(*command, *format_set_options(overrides))

    return run_train


@pytest.mark.parametrize("name", ["joint", "interrupted"])
def test_stored_run_predicts_its_stored_scores(released_files, dataset, name):
    predictions = predict(open_models([released_files / name]), dataset)
    expected = read_scores(released_files / name).loc[predictions.frame_ids]
    assert len(expected) == 10
    for level, probabilities in predictions.levels.items():
        np.testing.assert_allclose(probabilities, expected.filter(like=f"{level}_"), atol=1e-3)


@pytest.mark.slow
def test_stored_fold_is_kept_when_another_is_added(released_files, train_fold):
    run_directory = released_files / "joint"
    stored_outputs = hash_stage_outputs(run_directory)
    stored_scores = read_scores(run_directory)
    (stored_cases,) = read_json_file(run_directory)["folds"]["0"]["seen"]
    train_fold("joint", run_directory, 0)
    assert hash_stage_outputs(run_directory) == stored_outputs

    train_fold("joint", run_directory, 1)
    assert read_json_file(run_directory, "result.json")["protocol"]["folds"] == [0, 1]
    (training_cases,) = read_json_file(run_directory)["folds"]["0"]["seen"]
    assert training_cases["landmarks"] == stored_cases["landmarks"] != []
    assert training_cases["frame_hashes"]
    np.testing.assert_allclose(read_scores(run_directory).loc[stored_scores.index], stored_scores)


@pytest.mark.slow
@requires_cpu
def test_stored_checkpoint_resumes_as_in_the_released_version(released_files, train_fold):
    run_directory = released_files / "interrupted"
    assert "step 3 of 4" in train_fold("curconmix-plus", run_directory, 1).error
    expected = read_scores(released_files / "resumed.parquet")
    np.testing.assert_allclose(read_scores(run_directory), expected, atol=1e-3)


@pytest.mark.slow
@requires_cpu
@pytest.mark.parametrize("method", METHODS)
def test_method_keeps_its_stage_keys_tensor_names_and_loss_curves(method, dataset, tmp_path):
    expected = json.loads(FINGERPRINTS_PATH.read_text())[method]
    actual = compute_fingerprint(method, dataset, tmp_path / "run")
    assert actual["tensors"] == expected["tensors"]
    assert actual["losses"].keys() == expected["losses"].keys()
    for name, losses in actual["losses"].items():
        assert losses == pytest.approx(expected["losses"][name], rel=0.01), name


def test_stored_run_recognizes_a_renamed_excerpt_by_its_checksums(released_files, dataset):
    excerpt = replace_card(dataset.where(np.arange(len(dataset)) % 10 < 2), name="Mine")
    (model,) = open_models([released_files / "joint"])
    assert model.find_held_out_cases(excerpt) == {0: ["VID01"]}
