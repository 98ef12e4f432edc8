import numpy as np
import pandas as pd
import pytest

import lls48
from lls48.errors import ConfigurationError, InputError
from lls48_leaderboard.rankings import build_ranking_tables
from lls48_leaderboard.rescoring import rescore_track
from tests.support.crash import run_cli_until_crash

REMOVED_FRAME_COUNT = 5


@pytest.fixture
def smaller_dataset(dataset):
    return dataset.where(np.arange(len(dataset)) >= REMOVED_FRAME_COUNT)


def remove_first_rows(path):
    smaller_path = path.with_stem("smaller")
    pd.read_parquet(path)[REMOVED_FRAME_COUNT:].to_parquet(smaller_path)
    return smaller_path


def test_corrected_labels_get_a_new_ranking_and_the_old_one_remains(
    create_board, write_predictions, submit, dataset, smaller_dataset
):
    board = create_board()
    path = write_predictions(2)
    submit(board, path)
    assert rescore_track(board, smaller_dataset).rescored_count == 1
    new_table, old_table = build_ranking_tables(board)
    new_result = lls48.evaluate(remove_first_rows(path), smaller_dataset)
    assert new_table.rows[0].score == new_result.metrics["ap_ivt"].mean
    assert old_table.rows[0].score == lls48.evaluate(path, dataset).metrics["ap_ivt"].mean
    assert old_table.is_replaced


@pytest.mark.slow
def test_killed_rescoring_resumes(
    cli, create_board, write_predictions, submit, smaller_dataset, tmp_path
):
    board = create_board()
    submit(board, write_predictions(2))
    lls48.write_dataset(smaller_dataset, tmp_path / "corrected", images=False)
    command = ["leaderboard", "rescore", board.directory, "--data", tmp_path / "corrected"]
    run_cli_until_crash(1, *command, path_substring="entries")
    cli(*command)
    tables = build_ranking_tables(board)
    assert [(table.is_replaced, len(table.rows)) for table in tables] == [(False, 1), (True, 1)]


def test_unchanged_labels_are_rejected(create_board, dataset):
    board = create_board()
    with pytest.raises(ConfigurationError, match=board.get_track().name):
        rescore_track(board, dataset)


def test_labels_that_no_entry_covers_leave_the_board_unchanged(
    create_board, write_predictions, submit, dataset, smaller_dataset
):
    board = create_board(smaller_dataset)
    track = board.get_track()
    submit(board, remove_first_rows(write_predictions(1)), "Incomplete")
    with pytest.raises(InputError, match="Incomplete"):
        rescore_track(board, dataset)
    assert list(board.directory.glob("tracks/*")) == [track.directory]
    assert board.get_track() == track
