"""Looking up methods, and plug-ins from other packages."""

import importlib
import os
import re
import subprocess
import sys
from importlib.metadata import EntryPoint
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from lls48.errors import ConfigurationError
from lls48_baselines import train
from lls48_baselines.engine.stage_cache import StageCache
from lls48_baselines.methods import registry
from lls48_baselines.methods.prior import Prior
from lls48_baselines.training.experiment import Experiment
from tests.support.training import read_json_file, read_scores

GUIDE_PATH = Path(__file__).parents[3] / "docs/contributing/adding-a-method.md"


def read_example_source():
    return re.search(r"```python\n(.*?)```", GUIDE_PATH.read_text(), re.DOTALL)[1]


@pytest.fixture
def entry_points(monkeypatch):
    """A list that replaces the installed entry points."""
    installed = []
    monkeypatch.setattr(registry, "entry_points", lambda group: installed)
    registry.load_all_methods.cache_clear()
    yield installed
    registry.load_all_methods.cache_clear()


@pytest.mark.parametrize("name", ["CurConMix+", "curconmix_plus"])
def test_get_method_normalizes_the_name(name):
    assert registry.get_method(name).name == "curconmix-plus"


def test_get_method_rejects_an_unknown_name():
    with pytest.raises(ConfigurationError, match="resnet"):
        registry.get_method("resnet")


def test_broken_plug_ins_are_logged_and_skipped(entry_points, caplog):
    entry_points.append(EntryPoint("absent", "absent_package:Method", registry.ENTRY_POINT_GROUP))
    entry_points.append(EntryPoint("nameless", "builtins:object", registry.ENTRY_POINT_GROUP))
    assert registry.load_all_methods() == registry.METHODS
    assert "absent_package" in caplog.text
    assert "nameless" in caplog.text


def test_plug_in_cannot_replace_a_built_in_method(entry_points):
    entry_points.append(SimpleNamespace(load=lambda: Prior))
    assert registry.load_all_methods()["prior"] is registry.METHODS["prior"]


def test_plug_in_setting_that_no_stage_holds_reruns_prediction(entry_points, dataset, tmp_path):
    class InvertiblePrior(Prior):
        name = "invertible"

        def load_predictor(self, settings, target, outputs):
            predictor = super().load_predictor(settings, target, outputs)
            if not settings.compile:
                predictor.scores.neg_()
            return predictor

    entry_points.append(SimpleNamespace(load=lambda: InvertiblePrior))
    scores = []
    for value in ("auto", False):
        train("invertible", dataset, tmp_path / "run", settings={"compile": value}, folds=[0])
        scores.append(read_scores(tmp_path / "run"))
    np.testing.assert_allclose(sum(scores), 1)


def test_editing_a_plug_in_changes_its_stage_keys(dataset, tmp_path, monkeypatch):
    source = read_example_source()
    monkeypatch.syspath_prepend(tmp_path)
    directories = []
    for index, text in enumerate([source, source, source + "# Edited.\n"]):
        (tmp_path / f"plug_in_{index}.py").write_text(text)
        importlib.invalidate_caches()
        method = importlib.import_module(f"plug_in_{index}").Focal()
        monkeypatch.setattr(registry, "load_all_methods", lambda method=method: {"focal": method})
        experiment = Experiment.from_preset("focal", dataset, "tiny")
        (stage,) = experiment.get_fold_plan(0).predict_stage.model_stages
        directories.append(StageCache(tmp_path, experiment.settings).get_stage_directory(stage))
    assert directories[0] == directories[1] != directories[2]


@pytest.mark.slow
def test_documented_example_trains_as_an_installed_plug_in(dataset, tmp_path):
    (tmp_path / "my_methods.py").write_text(read_example_source())
    group, entry = re.search(r'entry-points\."(.*)"\]\n(.*)', GUIDE_PATH.read_text()).groups()
    metadata_directory = tmp_path / "example-1.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text("Name: example\nVersion: 1\n")
    (metadata_directory / "entry_points.txt").write_text(f"[{group}]\n{entry}".replace('"', ""))
    command = [sys.executable, "-m", "lls48", "train", "focal", "--preset", "tiny", "--fold", "0"]
    command += ["--data", dataset.root, "--out", "run", "--set", "gamma=1"]
    python_path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": python_path, "OMP_NUM_THREADS": "1"}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert read_json_file(tmp_path / "run", "result.json")["metrics"]["ap_ivt"]["mean"] > 0.6
