import numpy as np
import pytest

import lls48
from lls48 import Predictions
from lls48.errors import ConfigurationError
from lls48.evaluation.errors import PredictionMismatchError
from tests.support.predictions import create_perfect_predictions


@pytest.fixture
def prediction_paths(dataset, tmp_path):
    """Random scores, and the same for folds 0 to 3 with a perfect class 1."""
    scores = np.random.default_rng(0).random(dataset.labels().shape)
    Predictions(dataset.frame_ids, scores).write(tmp_path / "old.csv")
    scores[:, 1] = dataset.labels()[:, 1]
    keep_mask = dataset.get_test_fold_indices() < 4
    frame_ids = np.array(dataset.frame_ids)[keep_mask]
    Predictions(frame_ids, scores[keep_mask]).write(tmp_path / "new.parquet")
    return [tmp_path / "old.csv", tmp_path / "new.parquet"]


def test_compare_lists_the_improved_class(dataset, prediction_paths):
    comparison = lls48.compare(prediction_paths, dataset, resamples=100)
    (difference,) = comparison.levels["triplet"].differences
    assert [change.name for change in difference.gained] == ["hook, dissect, liver"]
    assert difference.lost == ()


def test_compare_scores_equal_evaluate_on_the_shared_folds(cli, dataset, prediction_paths):
    options = ["--data", dataset.root, "--json"]
    level = cli("compare", *prediction_paths, *options).json()["levels"]["triplet"]
    result = cli("evaluate", prediction_paths[1], "--intervals", *options).json()
    assert level["folds"] == [0, 1, 2, 3]
    estimate = level["scores"]["new"]["ap_ivt"]
    assert estimate["value"] == pytest.approx(result["metrics"]["ap_ivt"]["mean"])
    assert estimate["interval"] == result["metrics"]["ap_ivt"]["interval"]


def test_compare_command_prints_and_writes_tables(cli, dataset, prediction_paths, tmp_path):
    command = ["compare", *prediction_paths, "--data", dataset.root, "--resamples", 100]
    assert "hook, dissect, liver" in cli(*command, "--out", tmp_path / "table.tex").out
    table = (tmp_path / "table.tex").read_text()
    assert r"old & new & AP\_IVT" in table
    assert cli(*command, "--format", "LaTeX").out == table
    assert "xlsx" in cli(*command, "--format", "xlsx", ok=False).error


def test_compare_excludes_last_seconds_that_one_file_lacks(dataset):
    scores = dataset.labels()
    scores[14::15] = 1 - scores[14::15]
    files = {
        "complete": Predictions(dataset.frame_ids, scores),
        "truncated": create_perfect_predictions(dataset, dropped_frame_count=1),
    }
    comparison = lls48.compare(files, dataset, resamples=100)
    assert comparison.levels["triplet"].scores["complete"]["ap_ivt"].value == 1


def test_compare_rejects_files_without_a_shared_fold(dataset):
    files = {f"fold{i}": create_perfect_predictions(dataset.fold(i).test) for i in range(2)}
    with pytest.raises(PredictionMismatchError, match="fold0, fold1"):
        lls48.compare(files, dataset)


def test_compare_rejects_a_single_file(dataset):
    with pytest.raises(ConfigurationError, match="model"):
        lls48.compare({"model": create_perfect_predictions(dataset)}, dataset)
