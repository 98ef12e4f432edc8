import pytest

import lls48
from lls48.errors import ConfigurationError
from lls48_baselines.training.experiment import Experiment
from tests.support.training import replace_card


@pytest.mark.parametrize(
    ("method", "level", "expected_levels"),
    [
        ("prior", None, ("triplet",)),
        ("prior", "step", ("step",)),
        ("joint", None, ("triplet", "task", "step")),
        ("joint", "task", ("task",)),
    ],
)
def test_target_has_the_requested_or_default_levels(dataset, method, level, expected_levels):
    experiment = Experiment.from_preset(method, dataset, "tiny", level=level)
    assert experiment.target.levels == expected_levels


def test_ambiguous_level_is_rejected(dataset):
    with pytest.raises(ConfigurationError, match="tecno"):
        Experiment.from_preset("tecno", dataset, "tiny")


def test_features_from_a_model_without_an_encoder_are_rejected(dataset, get_shared_run):
    with pytest.raises(ConfigurationError, match="prior"):
        Experiment.from_preset("probe", dataset, "tiny", {"features": str(get_shared_run("prior"))})


@pytest.mark.slow
def test_paper_preset_depends_on_the_dataset_and_the_backbone(dataset):
    def resolve_settings(dataset_name, **overrides):
        renamed = replace_card(dataset, name=dataset_name)
        return Experiment.from_preset("curconmix-plus", renamed, overrides=overrides).settings

    lls48_settings = resolve_settings("LLS48")
    assert lls48_settings.pretrain.epochs == 7
    assert resolve_settings("CholecT50").pretrain.epochs == 3
    assert resolve_settings("CholecT50", backbone="swin-l").mrtt == lls48_settings.mrtt
    assert resolve_settings("LLS48", backbone="swin-l").mrtt.strides == (4, 5, 6, 7)
    assert resolve_settings("LLS48", backbone="swin-b-384").encoder().size == 384


@pytest.mark.slow
def test_paper_preset_validates_on_five_lls48_cases(replica):
    experiment = Experiment.from_preset("probe", lls48.open_dataset(replica / "LLS48"))
    validation_set = experiment.get_fold_plan(0).validation
    assert validation_set.cases == ["VID21", "VID25", "VID33", "VID34", "VID41"]
