import shutil
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

import lls48
from lls48_leaderboard.rankings import build_ranking_tables


def list_method_names(table):
    return [row.metadata.name for row in table.rows]


def test_ranking_reports_ties_and_rank_uncertainty(create_board, write_predictions, submit):
    board = create_board()
    submit(board, write_predictions(0), "weak")
    submit(board, write_predictions(3, seed=0), "strong")
    submit(board, write_predictions(3, seed=1), "equally strong")
    (table,) = build_ranking_tables(board)
    first, second, third = table.rows
    assert [row.rank for row in table.rows] == [1, 2, 3]
    assert [row.is_tied_with_next for row in table.rows] == [True, False, None]
    assert third.metadata.name == "weak"
    assert third.rank_interval == (3, 3)
    assert first.top_rank_probability + second.top_rank_probability == pytest.approx(1, abs=0.01)


def test_entry_with_some_folds_has_a_separate_table(create_board, write_predictions, submit):
    board = create_board()
    submit(board, write_predictions(9, folds=[4]), "partial")
    submit(board, write_predictions(1), "complete")
    tables = build_ranking_tables(board)
    assert [table.folds for table in tables] == [None, (4,)]
    assert [list_method_names(table) for table in tables] == [["complete"], ["partial"]]


def test_entry_without_last_frames_has_a_separate_table(
    create_board, write_predictions, truncated_predictions_path, submit
):
    board = create_board()
    submit(board, truncated_predictions_path, "truncated")
    submit(board, write_predictions(1), "complete")
    complete_table, truncated_table = build_ranking_tables(board)
    assert list_method_names(complete_table) == ["complete"]
    assert list_method_names(truncated_table) == ["truncated"]
    assert complete_table.id != truncated_table.id
    assert truncated_table.omitted_frame_count == 10
    assert "10" in truncated_table.unofficial_reason


def test_folds_without_labels_at_a_level_do_not_split_its_table(
    create_board, dataset, submit, tmp_path
):
    fold_indices = dataset.get_test_fold_indices()
    table = dataset.table
    tasks = pa.array(dataset.labels("task"), table["task"].type, mask=fold_indices > 2)
    table = table.set_column(table.column_names.index("task"), "task", tasks)
    board = create_board(replace(dataset, table=table))
    for name, levels, folds in [
        ("both", ["step", "task"], [0, 1, 2, 3, 4]),
        ("tasks", ["task"], [0, 1, 2, 3, 4]),
        ("partial both", ["step", "task"], [0, 4]),
        ("partial tasks", ["task"], [0]),
    ]:
        keep_mask = np.isin(fold_indices, folds)
        frame_ids = np.array(dataset.frame_ids)[keep_mask]
        labels_by_level = {level: dataset.labels(level)[keep_mask] for level in levels}
        path = tmp_path / f"{name}.parquet"
        lls48.Predictions.from_levels(frame_ids, labels_by_level).write(path)
        submit(board, path, name)

    shutil.rmtree(board.get_track().directory / "labels")  # A board may be published without them.
    tables = build_ranking_tables(board)
    assert {(table.level, table.folds): list_method_names(table) for table in tables} == {
        ("step", None): ["both"],
        ("task", None): ["both", "tasks"],
        ("step", (0, 4)): ["partial both"],
        ("task", (0,)): ["partial both", "partial tasks"],
    }
