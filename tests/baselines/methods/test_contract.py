"""What must hold for every built-in method."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import lls48
from lls48.data.columns import build_column_from_multi_hot
from lls48.datasets.catalog import load_cholec_actions, load_lls48_actions
from lls48.schema import Vocabulary
from lls48_baselines import open_models, predict
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.data.output_spec import Target
from lls48_baselines.engine.runtime import Runtime
from lls48_baselines.methods.registry import METHODS
from tests.support.methods import get_paper_settings
from tests.support.training import (
    hash_stage_outputs,
    read_json_file,
    read_scores,
    train_with_interruptions,
)

TRAINED_METHODS = [name for name in METHODS if name != "prior"]
WORKFLOW_METHODS = [name for name in METHODS if "triplet" not in METHODS[name].levels]
FIXED_CLASS_WEIGHT_METHODS = ["rdv", "terl", "mt4mtl-kd"]
"""The methods that treat Cholec's triplets differently from any others."""


def assign_random_labels(dataset, level, vocabulary):
    """Return the synthetic frames with random multi-hot labels from another vocabulary."""
    shape = len(dataset), len(vocabulary.names(level))
    multi_hot = np.random.default_rng(0).random(shape) < 0.1
    column = build_column_from_multi_hot(multi_hot)
    table = dataset.table.select(range(6)).append_column(level, column)
    card = dataset.card.model_copy(update={"vocabulary": vocabulary})
    return replace(dataset, table=table, card=card)


def assert_reload_reproduces_predictions(run_directory, dataset):
    predictions = predict(open_models([run_directory]), dataset)
    stored_scores = read_scores(run_directory).loc[predictions.frame_ids]
    for level, probabilities in predictions.levels.items():
        np.testing.assert_array_equal(probabilities, stored_scores.filter(like=f"{level}_"))
    result = lls48.evaluate(predictions, dataset).model_dump(mode="json")
    assert result["metrics"] == read_json_file(run_directory, "result.json")["metrics"]


def assert_causality(run_directory, dataset, *, expected):
    """Replace a video's last 7 images, and check whether its first 8 predictions are unchanged."""
    (model,) = open_models([run_directory])
    predictor = model.folds[0].load_predictor()
    video = dataset.select(["VID01"])
    images = video.get_column("image")[:8] + dataset.get_column("image")[-7:]
    altered_video = replace(video, table=video.table.set_column(1, "image", [images]))
    logits, altered_logits = (
        predictor.predict_logits(
            FrameSequence(variant, model.size, model.window_length), Runtime("fp32")
        )
        for variant in (video, altered_video)
    )
    assert not torch.allclose(logits[8:], altered_logits[8:], atol=1e-6)
    assert torch.equal(logits[:8], altered_logits[:8]) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method_name", "overrides"),
    [
        *(pytest.param(name, {}, id=name) for name in TRAINED_METHODS),
        pytest.param("joint", {"frozen": True}, id="joint-frozen-all-levels"),
    ],
)
def test_method_resumes_reloads_and_is_as_causal_as_declared(
    train_run, dataset, tmp_path, method_name, overrides
):
    """The three checks share one test because they share its expensive training run."""
    level = "step" if method_name in WORKFLOW_METHODS else None
    if not level and not overrides:
        dataset = assign_random_labels(dataset, "triplet", Vocabulary(actions=load_lls48_actions()))
    options = {"settings": {"validation_cases": 2} | overrides, "data": dataset, "level": level}
    run_directory = train_run(method_name, "uninterrupted", **options)
    assert len(read_json_file(run_directory)["folds"]["0"]["validation"]) == 2

    assert train_with_interruptions(lambda: train_run(method_name, "resumed", **options)) > 0
    assert hash_stage_outputs(tmp_path / "resumed") == hash_stage_outputs(run_directory)

    moved_directory = run_directory.rename(tmp_path / "moved")
    assert_reload_reproduces_predictions(moved_directory, dataset)
    assert_causality(moved_directory, dataset, expected=METHODS[method_name].causal)


@pytest.mark.slow
@pytest.mark.parametrize("method_name", FIXED_CLASS_WEIGHT_METHODS)
def test_method_trains_on_cholec_triplets(train_run, dataset, method_name):
    dataset = assign_random_labels(dataset, "triplet", Vocabulary(actions=load_cholec_actions()))
    assert_reload_reproduces_predictions(train_run(method_name, data=dataset), dataset)


@pytest.mark.slow
@pytest.mark.parametrize("method_name", WORKFLOW_METHODS)
def test_workflow_method_trains_on_multi_label_steps(train_run, dataset, method_name):
    vocabulary = Vocabulary(step={"classes": list("abcde"), "multi_label": True})
    dataset = assign_random_labels(dataset, "step", vocabulary)
    # The split has 8 training cases, of which at most a quarter become validation cases.
    run_directory = train_run(method_name, settings={"validation_cases": 5}, data=dataset)
    assert len(read_json_file(run_directory)["folds"]["0"]["validation"]) == 2
    assert_reload_reproduces_predictions(run_directory, dataset)


@pytest.mark.parametrize(
    ("method_name", "load_actions", "overrides", "expected"),
    [
        ("rdv", load_cholec_actions, {"decoder.norm": "layer"}, 16_962_531),
        ("rdv", load_lls48_actions, {}, 22_893_062),
        ("rdv", load_lls48_actions, {"decoder.norm": "layer"}, 23_585_702),
        ("selfd", load_cholec_actions, {"members": "plain,large"}, 86_877_499 + 195_196_823),
        ("terl", load_cholec_actions, {"backbone": "swin-b-384"}, 87_012_859 + 43_888_259),
    ],
)
@pytest.mark.slow
def test_method_variant_has_the_published_parameter_count(
    method_name, load_actions, overrides, expected
):
    settings = get_paper_settings(method_name, overrides)
    target = Target(Vocabulary(actions=load_actions()))
    assert METHODS[method_name].count_parameters(settings, target) == expected


@pytest.mark.slow
def test_methods_command_lists_the_published_parameter_counts(cli):
    methods = {method["name"]: method for method in cli("methods", "--json").json()}
    expected = {
        "rdv": 16_607_331,
        "rit": 16_607_375,
        "selfd": 86_877_499,
        "terl": 27_620_093 + 43_757_187,
        "mt4mtl-kd": 11_243_715 + 43_626_115,
        "tecno": 23_522_375 + 429_774,
        "trans-svnet": 23_522_375 + 132_846 + 29_568,
        "gru": 23_522_375 + 50_370_567,
        "tcn": 23_522_375 + 627_918,
    }
    assert {name: methods[name]["parameters"] for name in expected} == expected
    assert METHODS["tod"].summary == methods["tod"]["summary"]
    assert [name for name in METHODS if methods[name]["from_description"]] == ["tod"]
