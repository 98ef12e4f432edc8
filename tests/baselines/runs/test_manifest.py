"""`run.json` keeps its keys, and a run never silently takes a setting that it did not store."""

import json
import shutil
from pathlib import Path

import pytest

from lls48.errors import ConfigurationError, FileFormatError, InputError
from lls48_baselines import open_models
from lls48_baselines.methods.registry import METHODS
from lls48_baselines.runs.migrations import ADDED_SETTINGS, complete_settings
from tests.support.training import read_json_file

RELEASED_KEYS_PATH = Path(__file__).parents[2] / "fixtures/setting_keys_v1.json"
RELEASED_SETTING_KEYS = json.loads(RELEASED_KEYS_PATH.read_text())


@pytest.fixture
def run_directory(get_shared_run, tmp_path):
    return shutil.copytree(get_shared_run("prior"), tmp_path / "run")


def rewrite_manifest(run_directory, edit):
    manifest = read_json_file(run_directory)
    edit(manifest)
    (run_directory / "run.json").write_text(json.dumps(manifest))


def test_manifest_has_the_keys_of_format_version_1(run_directory):
    manifest = read_json_file(run_directory)
    assert " ".join(manifest) == (
        "format_version method preset settings provenance dataset split label_checksum vocabulary "
        "level also sampling hardware versions folds frame_hashes"
    )
    fold = manifest["folds"]["0"]
    assert list(fold) == ["train", "validation", "seen", "weights", "logits"]
    assert list(fold["seen"][0]) == ["dataset", "cases", "landmarks", "frame_hashes"]


@pytest.mark.parametrize("method", RELEASED_SETTING_KEYS)
def test_setting_added_since_the_first_release_has_a_migration(method):
    expected_keys = {*RELEASED_SETTING_KEYS[method].split(), *ADDED_SETTINGS.get(method, {})}
    assert METHODS[method].preset("tiny", "", {}).to_flat_dict().keys() == expected_keys


def test_missing_setting_is_rejected(run_directory):
    rewrite_manifest(run_directory, lambda manifest: manifest["settings"].pop("smooth"))
    with pytest.raises(FileFormatError, match="smooth"):
        open_models([run_directory])


def test_added_setting_takes_its_migration_value_only_if_missing(run_directory, monkeypatch):
    monkeypatch.setitem(ADDED_SETTINGS, "prior", {"smooth": 3})
    assert open_models([run_directory])[0].smoothing_window == 1
    rewrite_manifest(run_directory, lambda manifest: manifest["settings"].pop("smooth"))
    assert open_models([run_directory])[0].smoothing_window == 3


def test_missing_setting_of_a_plug_in_takes_the_preset_value_with_a_warning(caplog):
    preset_settings = {"seed": 0, "gamma": 2}
    settings = complete_settings(
        "focal", {"seed": 1}, preset_settings, is_plug_in=True, source="run.json"
    )
    assert settings == {"seed": 1, "gamma": 2}
    assert "gamma=2" in caplog.text


def test_newer_format_version_is_rejected(run_directory):
    rewrite_manifest(run_directory, lambda manifest: manifest.update(format_version=99))
    with pytest.raises(InputError, match="99"):
        open_models([run_directory])


def test_open_models_rejects_one_file_of_a_run(run_directory):
    with pytest.raises(ConfigurationError, match=r"predictions\.parquet"):
        open_models([run_directory / "predictions.parquet"])


def test_open_models_rejects_an_unfinished_run(tmp_path):
    with pytest.raises(InputError, match=r"run\.json"):
        open_models([tmp_path])
