"""`methods`, `train` and `predict`."""

import sys

import pytest

import lls48
from lls48.schema import Split
from lls48_baselines.methods.registry import METHODS
from tests.support.training import replace_card


def test_methods_lists_every_method_as_json(cli):
    records = cli("methods", "--json").json()
    assert [record["name"] for record in records] == list(METHODS)
    assert " ".join(records[0]) == (
        "name summary paper levels causal from_description departures parameters"
    )
    assert all(name in cli("methods").out for name in ("joint", "trans-svnet"))


def test_train_requires_an_output_directory_except_for_a_dry_run(cli, dataset):
    command = ["train", "joint", "--preset", "tiny", "--data", dataset.root]
    assert "causal=false" in cli(*command, "--dry-run").out.splitlines()
    assert "--out" in cli(*command, ok=False).error


def test_train_dry_run_describes_settings_on_a_terminal(cli, dataset, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    output = cli("train", "finetune", "--preset", "tiny", "--data", dataset.root, "--dry-run").out
    (line,) = (line for line in output.splitlines() if line.startswith("train.rate="))
    assert "learning rate" in line.lower()


@pytest.mark.parametrize(
    ("options", "expected_text"),
    [
        (["--set", "lr=0.001"], "teacher.rate"),
        (["--set", "teacher.epochs=many"], "teacher.epochs"),
        (["--set", "backbone=resnet1"], "resnet18"),
        (["--set", "weights=nowhere.safetensors"], "nowhere.safetensors"),
        (["--set", "mrtt.heads=5", "--dry-run"], "mrtt.heads"),
        (["--set", "seed"], "KEY=VALUE"),
        (["--fold", "5"], "[0, 1, 2, 3, 4]"),
        (["--preset", "huge"], "paper, cpu, tiny"),
        (["--level", "step"], "--level"),
        (["--level", "step", "--level", "task"], "--level"),
    ],
)
def test_train_names_the_invalid_option(cli, dataset, tmp_path, options, expected_text):
    command = ["train", "curconmix-plus", "--preset", "tiny", "--data", dataset.root]
    assert expected_text in cli(*command, "--out", tmp_path / "run", *options, ok=False).error


@pytest.mark.parametrize(
    ("options", "expected_text"),
    [
        (["--precision", "fp8"], "fp8"),
        (["--video", "in.mp4", "--data", "."], "--video"),
        (["--timeline", "page.html"], "--timeline"),
    ],
)
def test_predict_names_the_invalid_option(cli, tmp_path, options, expected_text):
    command = ["predict", "run", "--out", tmp_path / "out.csv", *options]
    assert expected_text in cli(*command, ok=False).error


@pytest.mark.slow
def test_challenge_package_without_test_labels_trains_a_submission(cli, dataset, tmp_path):
    split = Split(train=dataset.cases[:6], test=dataset.cases[6:])
    data_directory = tmp_path / "data"
    board = tmp_path / "board"
    package = tmp_path / "package"
    run_directory = tmp_path / "run"
    lls48.write_dataset(replace_card(dataset, splits={"fixed": split}), data_directory)
    cli("leaderboard", "init", board, "--sealed", "--data", data_directory)
    cli("leaderboard", "package", board, "--data", data_directory, "--out", package)

    cli("train", "prior", "--data", package, "--out", run_directory)
    assert not (run_directory / "result.json").exists()
    cli("predict", run_directory, "--data", package, "--out", tmp_path / "again.parquet")
    cli("leaderboard", "submit", board, run_directory, "--name", "mine")
    assert "triplet" in cli("reproduce", "II", "--data", package, "--dry-run", ok=False).error


def test_outputs_never_replace_a_datasets_tables(cli, get_shared_run, dataset_copy, tmp_path):
    run_directory = get_shared_run("prior")
    plain = tmp_path / "plain"
    lls48.write_dataset(lls48.open_dataset(dataset_copy), plain, images=False)
    tables = [dataset_copy / "dataframe/LLS48_TRI195.csv", plain / "frames.csv"]
    expected_contents = [table.read_bytes() for table in tables]
    moved_directory = (dataset_copy / "dataframe").rename(tmp_path / "elsewhere")
    (dataset_copy / "dataframe").symlink_to(moved_directory)
    commands = [["predict", run_directory], ["compare", run_directory, run_directory], ["template"]]
    for command in commands:
        for path in (*tables, plain / "Frames.csv", plain / "raters.csv"):
            assert path.name in cli(*command, "--data", plain, "--out", path, ok=False).error
    assert [table.read_bytes() for table in tables] == expected_contents
    for path in (plain / "mine.csv", tmp_path / "frames.csv"):
        cli("predict", run_directory, "--data", dataset_copy, "--out", path)


def test_predict_never_replaces_a_runs_predictions(cli, get_shared_run, dataset):
    path = get_shared_run("prior") / "predictions.parquet"
    outcome = cli("predict", path.parent, "--data", dataset.root, "--out", path, ok=False)
    assert str(path) in outcome.error
