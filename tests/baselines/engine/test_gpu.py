"""Training on a CUDA GPU. `make gpu` runs every test that has the `gpu` marker."""

import gc
import os
import subprocess
import sys
from unittest.mock import patch

import numpy as np
import pytest
import torch

import lls48
from lls48.datasets import synthetic
from lls48_baselines import open_models, predict, train
from lls48_baselines.engine import runtime
from lls48_baselines.methods.registry import METHODS
from tests.support.crash import run_cli_until_crash
from tests.support.training import (
    format_set_options,
    read_json_file,
    read_scores,
    read_stage_records,
    train_with_interruptions,
)

pytestmark = pytest.mark.gpu

TRAINED_METHODS = [name for name in METHODS if name != "prior"]
UNEXPLAINABLE_METHODS = {"rdv", "rit"}
PROBABILITY_TOLERANCE = {"fp32": 1e-4, "fp16": 0.01, "bf16": 0.05}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Has enough training frames for two batches of every `paper` preset."""
    directory = tmp_path_factory.mktemp("synthetic")
    synthetic.generate_dataset(directory, case_count=10, clips_per_case=7)
    return lls48.open_dataset(directory)


@pytest.fixture(autouse=True)
def release_gpu_memory():
    yield
    torch.cuda.set_per_process_memory_fraction(1.0)
    gc.collect()
    torch.cuda.empty_cache()


def shorten_preset(method, preset):
    """Return settings for three short epochs of each stage, from random weights."""
    values_by_suffix = {"weights": "random", "epochs": 3, "max_steps": 3, "epoch_share": 1}
    values_by_suffix |= {"teachers": 1, "inner_folds": 2}
    keys = METHODS[method].preset(preset, "", {}).to_flat_dict()
    suffixes = {key: key.rpartition(".")[2] for key in keys}
    return {key: values_by_suffix[s] for key, s in suffixes.items() if s in values_by_suffix}


def train_fold(method, dataset, directory, preset, **overrides):
    level = None if "triplet" in METHODS[method].levels else "step"
    settings = shorten_preset(method, preset) | overrides
    train(method, dataset, directory, preset=preset, settings=settings, folds=[0], level=level)


def predict_probabilities(directory, dataset, precision=None):
    predictions = predict(open_models([directory]), dataset, precision)
    return np.hstack(list(predictions.levels.values()))


def predict_on_cpu(directory, dataset):
    initialize = runtime.Runtime.__init__

    def initialize_on_cpu(instance, precision):
        initialize(instance, precision)
        instance.device = torch.device("cpu")

    with patch.object(runtime.Runtime, "__init__", initialize_on_cpu):
        return predict_probabilities(directory, dataset, "fp32")


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.parametrize("method", TRAINED_METHODS)
def test_paper_preset_trains_resumes_predicts_and_explains(
    method, precision, dataset, tmp_path, cli, record_property
):
    run = tmp_path / "run"
    assert train_with_interruptions(
        lambda: train_fold(method, dataset, run, "paper", precision=precision), step=2
    )
    assert read_json_file(run)["hardware"] == f"{torch.cuda.get_device_name()}, {precision}"
    assert "validation cases" in read_json_file(run)["provenance"]["selection_rule"]

    test_set = dataset.fold(0).test
    reloaded = predict(open_models([run]), test_set)
    for level, probabilities in reloaded.levels.items():
        stored = read_scores(run).loc[reloaded.frame_ids].filter(like=f"{level}_")
        np.testing.assert_allclose(probabilities, stored, atol=1e-6)

    excerpt = test_set.where(np.arange(len(test_set)) < 10)
    expected = predict_on_cpu(run, excerpt)
    for inference_precision in (precision, "fp32"):
        actual = predict_probabilities(run, excerpt, inference_precision)
        error = np.abs(actual - expected).max()
        record_property(f"max_difference_from_cpu_{inference_precision}", error)
        assert error < PROBABILITY_TOLERANCE[inference_precision]

    if "triplet" in METHODS[method].levels and method not in UNEXPLAINABLE_METHODS:
        figure = tmp_path / "grad-cam.png"
        cli("explain", run, test_set.frame_ids[0], "--data", dataset.root, "--out", figure)
        assert figure.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("method", "overrides"),
    [
        *((method, {}) for method in TRAINED_METHODS),
        ("curconmix", {"pretrain.feature_mixup": 0, "student.accumulate": 3}),
        ("finetune", {"backbone": "swin-t", "size": 224, "precision": "fp16", "train.rate": 1e-4}),
    ],
)
def test_resuming_gives_the_predictions_of_uninterrupted_training(
    method, overrides, dataset, tmp_path, monkeypatch
):
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    settings = {"precision": "fp32"} | overrides
    train_fold(method, dataset, tmp_path / "whole", "tiny", **settings)
    assert train_with_interruptions(
        lambda: train_fold(method, dataset, tmp_path / "resumed", "tiny", **settings), step=2
    )
    np.testing.assert_allclose(
        read_scores(tmp_path / "resumed"), read_scores(tmp_path / "whole"), atol=1e-4
    )


@pytest.mark.parametrize("precision", ["bf16", "fp16", "fp32"])
def test_curconmix_plus_learns(tmp_path, precision):
    synthetic.generate_dataset(tmp_path / "data")
    dataset = lls48.open_dataset(tmp_path / "data")
    options = {"preset": "tiny", "settings": {"precision": precision}, "folds": [0]}
    result = train("curconmix-plus", dataset, tmp_path / "run", **options)
    assert result.metrics["ap_ivt"].mean > 0.6


def test_compiled_swin_learns_after_a_kill_and_predicts_the_same_on_a_cpu(dataset, tmp_path):
    run = tmp_path / "run"
    settings = {"backbone": "swin-t", "size": 224, "compile": True, "validation_cases": 1}
    settings |= {"train.rate": 2e-4, "train.epochs": 40, "train.warmup_epochs": 4}
    command = ["train", "finetune", "--preset", "tiny", "--fold", "0", "--data", dataset.root]
    command += ["--out", run, *format_set_options(settings)]
    run_cli_until_crash(6, *command, path_substring="resume.safetensors")
    executable = [sys.executable, "-m", "lls48"]
    assert "resuming at step 5" in subprocess.check_output(
        [*executable, *command], stderr=subprocess.STDOUT, text=True
    )
    train("prior", dataset, tmp_path / "prior", folds=[0])
    ap, prior_ap = (
        read_json_file(directory, "result.json")["metrics"]["ap_ivt"]["mean"]
        for directory in (run, tmp_path / "prior")
    )
    assert ap > prior_ap + 0.2

    output_path = tmp_path / "cpu.parquet"
    subprocess.run(
        [*executable, "predict", run, "--data", dataset.root, "--out", output_path],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        check=True,
    )
    np.testing.assert_allclose(
        read_scores(output_path), read_scores(run), atol=PROBABILITY_TOLERANCE["bf16"]
    )


def test_training_beyond_the_memory_limit_falls_back_to_accumulation(dataset, tmp_path, caplog):
    total_bytes = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(2 * 2**30 / total_bytes)
    train_fold("finetune", dataset, tmp_path / "run", "paper", backbone="swin-t")
    accumulate = read_stage_records(tmp_path / "run")["finetune"]["accumulate"]
    assert accumulate > 1
    assert f"train.accumulate={accumulate}" in caplog.text
