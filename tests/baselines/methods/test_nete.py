import math
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

import lls48
from lls48.errors import ConfigurationError
from lls48.schema import Split
from lls48_baselines.methods.nete.stages import truncated_mse_loss
from tests.support.methods import create_model_stages
from tests.support.training import read_json_file


def create_refiner_stage(dataset, source):
    _, stage = create_model_stages("nete", dataset, {"imperfect": source}, level="step")
    return stage


def compute_masked_features(stage, source, out_of_fold_logits):
    """Return the refiner's input for an identity predictor of features that are all 1."""
    outputs = {
        "features": torch.ones_like(out_of_fold_logits),
        "rows": torch.arange(len(out_of_fold_logits)),
        "logits": out_of_fold_logits,
    }
    engine = SimpleNamespace(device=torch.device("cpu"), output=lambda _: outputs)
    return stage.compute_input_logits(engine, source, predictor=torch.nn.Identity())


def test_truncated_mse_loss_caps_each_term_at_16():
    logits = torch.tensor([[[0.5, 0.5], [0.999, 0.001]]]).log()
    expected = (math.log(1.998) ** 2 + 16) / 2
    assert truncated_mse_loss(logits, is_single_label=True) == pytest.approx(expected)


def test_hard_source_masks_the_frames_that_are_misclassified_out_of_fold(dataset):
    stage = create_refiner_stage(dataset, "hard")
    logits = stage.train.labels.build_targets()
    is_misclassified = torch.arange(len(logits)) % 3 == 0
    logits[is_misclassified] = logits[is_misclassified].roll(1, dims=1)
    features = compute_masked_features(stage, "hard", logits)
    assert torch.equal((features == 0).all(1), is_misclassified)


def test_random_source_masks_three_frames_in_ten_and_needs_no_inner_folds(dataset):
    stage = create_refiner_stage(dataset, "random")
    assert stage.inner_folds == ()
    features = compute_masked_features(stage, "random", stage.train.labels.build_targets())
    assert (features == 0).all(1).float().mean() == pytest.approx(0.3, abs=0.12)


def test_nete_rejects_a_single_training_case(dataset):
    with pytest.raises(ConfigurationError, match=r"\b1\b"):
        create_refiner_stage(dataset.select(["VID01", "VID02"]), "cross-validated")


@pytest.mark.slow
def test_nete_trains_on_cases_with_several_camera_views(train_run, dataset, tmp_path):
    cases = [f"case{(int(video[3:]) - 1) // 2}" for video in dataset.get_column("video")]
    split = Split(train=["case0", "case1", "case2"], test=["case3", "case4"])
    card = dataset.card.model_copy(update={"splits": {"fixed": split}})
    table = dataset.table.set_column(2, "case", [cases])
    lls48.write_dataset(replace(dataset, card=card, table=table), tmp_path / "views")
    run_directory = train_run("nete", data=lls48.open_dataset(tmp_path / "views"), level="step")
    assert read_json_file(run_directory, "result.json")["protocol"]["videos"] == 4
