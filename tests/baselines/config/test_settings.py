import pytest

from lls48.errors import ConfigurationError
from lls48_baselines.config import format_setting_value, parse_overrides
from lls48_baselines.methods.registry import METHODS


def get_tiny_settings(method):
    return METHODS[method].preset("tiny", "", {})


@pytest.mark.parametrize("method", METHODS)
def test_every_setting_has_a_description(method):
    settings = get_tiny_settings(method)
    descriptions = settings.get_descriptions()
    assert list(descriptions) == list(settings.to_flat_dict())
    assert [key for key, description in descriptions.items() if not description] == []


@pytest.mark.parametrize(
    ("unknown_key", "expected_key"),
    [
        ("lr", "train.rate"),
        ("learning_rate", "train.rate"),
        ("train.lr", "train.rate"),
        ("optimizer.lr", "train.rate"),
        ("batch_size", "train.batch"),
        ("epochs", "train.epochs"),
        ("num_epochs", "train.epochs"),
        ("train.epoch", "train.epochs"),
        ("trian.epochs", "train.epochs"),
        ("optimizer", "train.optimiser"),
        ("wd", "train.weight_decay"),
        ("grad_accum", "train.accumulate"),
        ("milestones", "train.drops"),
        ("amp", "precision"),
    ],
)
@pytest.mark.parametrize("method", ["finetune", "joint"])
def test_unknown_key_suggests_the_intended_setting(method, unknown_key, expected_key):
    settings = get_tiny_settings(method)
    with pytest.raises(ConfigurationError) as error:
        settings.with_overrides({unknown_key: 1})
    words = str(error.value).replace("?", "").split()
    assert [word for word in words if word in settings.to_flat_dict()] == [expected_key]


def test_suggestion_lists_every_stage_unless_the_key_names_one():
    settings = get_tiny_settings("curconmix")
    with pytest.raises(ConfigurationError, match=r"pretrain\.rate.*teacher\.rate.*student\.rate"):
        settings.with_overrides({"lr": 1})
    with pytest.raises(ConfigurationError, match=r"teacher\.rate") as error:
        settings.with_overrides({"teacher.lr": 1})
    assert "student" not in str(error.value)


@pytest.mark.parametrize("key", ["", ".", "zzz", "train"])
def test_key_without_any_match_is_rejected(key):
    with pytest.raises(ConfigurationError, match=repr(key)):
        get_tiny_settings("finetune").with_overrides({key: 1})


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("teacher.epochs", "many"),
        ("teacher.rate", "nan"),
        ("pretrain.epochs", 2),
        ("pretrain.batch", 1),
        ("temporal.accumulate", 2),
        ("mrtt.strides", ""),
    ],
)
def test_invalid_value_is_rejected(key, value):
    group, _, _ = key.partition(".")
    with pytest.raises(ConfigurationError, match=group):
        get_tiny_settings("curconmix-plus").with_overrides({key: value})


@pytest.mark.parametrize("method", METHODS)
def test_formatted_settings_parse_back_unchanged(method):
    settings = METHODS[method].preset("paper", "", {})
    values = settings.to_flat_dict()
    assignments = [f"{key}={format_setting_value(value)}" for key, value in values.items()]
    assert settings.with_overrides(parse_overrides(assignments)) == settings


def test_parse_overrides_normalizes_keys_and_requires_a_value():
    assert parse_overrides(["Train.Max-Steps = 3"]) == {"train.max_steps": "3"}
    with pytest.raises(ConfigurationError, match="'seed'"):
        parse_overrides(["seed"])
