"""Datasets, prediction files, results and boards that the released version wrote."""

import json

import pytest

import lls48
from lls48.schema import Result
from lls48_leaderboard.board import Board
from lls48_leaderboard.teams import authenticate_team

BOARD_NAMES = ["open-board", "sealed-board"]


def read_csv_exports(site_directory):
    return {path.name: path.read_text() for path in site_directory.glob("tables/*.csv")}


def read_json_tables(site_directory):
    return json.loads((site_directory / "leaderboard.json").read_text())["tables"]


def test_stored_dataset_is_valid(cli, dataset):
    cli("verify", "--data", dataset.root)


@pytest.mark.parametrize("file_name", ["strong.parquet", "strong.csv"])
def test_stored_predictions_give_the_stored_result(released_files, dataset, file_name):
    expected = Result.model_validate_json((released_files / "result.json").read_text())
    actual = lls48.evaluate(released_files / file_name, dataset)
    assert actual.protocol == expected.protocol
    for metric_name, metric in expected.metrics.items():
        assert actual.metrics[metric_name].mean == pytest.approx(metric.mean), metric_name


@pytest.mark.parametrize("board_name", BOARD_NAMES)
def test_stored_board_keeps_its_exports_and_tokens(cli, released_files, board_name, tmp_path):
    site_directory = tmp_path / "site"
    stored_site_directory = released_files / f"{board_name}-site"
    cli("leaderboard", "build", released_files / board_name, "--out", site_directory)
    assert len(read_csv_exports(site_directory)) == 2
    assert read_csv_exports(site_directory) == read_csv_exports(stored_site_directory)
    assert read_json_tables(site_directory) == read_json_tables(stored_site_directory)
    token = json.loads((released_files / "tokens.json").read_text())[board_name]
    assert authenticate_team(Board(released_files / board_name), token) == "Lab"


@pytest.mark.parametrize("board_name", BOARD_NAMES)
def test_stored_board_ranks_a_new_entry_with_its_old_one(cli, released_files, board_name):
    arguments = [released_files / board_name, released_files / "strong.parquet"]
    response = cli("leaderboard", "submit", *arguments, "--name", "Strong", "--json").json()
    triplet_rank = response["places"][0]
    assert triplet_rank["metric"] == "ap_ivt"
    assert triplet_rank["rank"] == 1
    assert triplet_rank["entries"] == 2
