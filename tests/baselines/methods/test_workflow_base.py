"""What all workflow methods share: causality, and the use of another run's encoder."""

import shutil
from dataclasses import replace

import pytest
import torch

import lls48
from lls48 import InputError
from lls48.datasets.parsing.phase_files import CHOLEC80_VOCABULARY
from lls48.schema import Split
from lls48_baselines import open_models, predict
from lls48_baselines.data.output_spec import Target
from lls48_baselines.methods.registry import METHODS
from tests.support.methods import get_paper_settings
from tests.support.training import count_parameters, read_json_file


def build_paper_network(method_name, num_features):
    settings = get_paper_settings(method_name)
    target = Target(CHOLEC80_VOCABULARY, "phase")
    return METHODS[method_name].build_temporal_network(settings, num_features, target)


def test_temporal_networks_have_the_published_parameter_counts():
    with torch.device("meta"):
        nete = build_paper_network("nete", 2048)
        assert count_parameters(nete.predictor) == 329_735
        assert count_parameters(nete.refiner) == 160_533
        assert count_parameters(build_paper_network("gru", 768)) == 7_092_487
        assert count_parameters(build_paper_network("tcn", 768)) == 545_998


@pytest.mark.parametrize("method_name", ["tecno", "trans-svnet", "nete", "gru", "tcn"])
@torch.no_grad()
def test_full_size_temporal_network_is_causal(method_name):
    model = build_paper_network(method_name, 16).eval()
    features = torch.randn(1, 90, 16)
    altered_features = torch.cat([features[:, :50], torch.randn(1, 40, 16)], dim=1)
    logits = model(features)
    assert torch.equal(model(altered_features)[:, :50], logits[:, :50])
    torch.testing.assert_close(model(features[:, :3]), logits[:, :3])


@pytest.mark.slow
def test_features_setting_uses_only_an_encoder_that_held_out_the_test_cases(train_run, dataset):
    encoder_run = train_run("finetune", "encoder")
    settings = {"features": str(encoder_run)}
    with pytest.raises(InputError, match="VID02"):
        train_run("tecno", "steps", settings, folds=(0, 1), level="step")

    step_run = train_run("tecno", "steps", settings, level="step")
    predictions = predict(open_models([step_run, encoder_run]), dataset)
    assert set(predictions.levels) == {"triplet", "step"}

    # A model inherits its encoder's training cases, even those that its own dataset lacks.
    subset_run = train_run(
        "gru", "subset", settings, dataset.select(["VID01", "VID03"]), level="step"
    )
    assert open_models([subset_run])[0].find_held_out_cases(dataset) == {0: ["VID01", "VID06"]}

    shutil.rmtree(encoder_run)
    assert (predict(open_models([step_run]), dataset).step == predictions.step).all()


@pytest.mark.slow
def test_fold_models_that_share_test_cases_are_scored_as_runs(train_run, dataset):
    split = Split(folds=[["VID01", "VID02"], ["VID03"], ["VID04"]], test=["VID09", "VID10"])
    dataset = replace(dataset, card=dataset.card.model_copy(update={"splits": {"shared": split}}))
    run_directory = train_run(
        "gru", settings={"validation_cases": 1}, data=dataset, folds=(), level="step"
    )
    result = lls48.evaluate(run_directory / "predictions.parquet", dataset)
    assert result.protocol.runs == ("fold 0", "fold 1", "fold 2")
    assert result.protocol.frames == 30
    assert len(result.metrics["step_accuracy"].folds) == 3
    assert read_json_file(run_directory)["folds"]["0"]["validation"] == ["VID01", "VID02"]
