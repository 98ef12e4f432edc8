"""Triplet results against the reference scorer, and against a real model's recorded scores."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import lls48
from lls48.evaluation.errors import PredictionMismatchError

TRIPLET_COLUMNS = [str(index) for index in range(195)]
OUTPUT_COLUMNS = [str(index) for index in range(266)]
SCORE_TRANSFORMS = {
    "unchanged": lambda scores: scores,
    "tied": lambda scores: scores.round(1),
    "saturated": lambda scores: 1 - (1 - scores) ** 12 * 1e-9,  # float32 would make them all 1.
}


@pytest.fixture(scope="module")
def replica_dataset(replica):
    return lls48.open_dataset(replica / "LLS48")


@pytest.fixture(scope="module")
def authors_tables(replica):
    """The replica's predictions in the authors' `spatial` and `temporal` formats."""
    return {
        file_format: pd.read_csv(
            replica / f"authors-{file_format}.csv", dtype={"clip_name": str}, engine="pyarrow"
        ).copy()
        for file_format in ("spatial", "temporal")
    }


def assert_metrics_equal(actual_metrics, expected_metrics):
    for name, expected_fields in expected_metrics.items():
        for field, expected in expected_fields.items():
            assert actual_metrics[name][field] == pytest.approx(expected, abs=1e-9), (name, field)


def test_real_model_gets_its_recorded_scores(cli, external_data):
    directory = external_data / "data/predictions"
    options = ["--data", external_data / "data/cholect50-sample", "--json"]
    result = cli("evaluate", directory / "swin-t-sample.parquet", *options).json()
    assert_metrics_equal(result["metrics"], json.loads((directory / "expected.json").read_text()))
    assert not result["official"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("transform", "fold_indices"), [("unchanged", [0, 1]), ("tied", [2, 3]), ("saturated", [4])]
)
def test_metrics_equal_the_reference_scorer(
    external_data, replica_dataset, authors_tables, tmp_path, transform, fold_indices
):
    # The reference scorer's time grows with the number of videos, so each fold keeps two.
    table = authors_tables["spatial"]
    videos_by_fold = table.groupby("fold").video.unique()
    videos = [video for index in fold_indices for video in videos_by_fold[index][:2]]
    table = table[table.video.isin(videos)].copy()
    table[OUTPUT_COLUMNS] = SCORE_TRANSFORMS[transform](table[OUTPUT_COLUMNS])
    path = tmp_path / "predictions.csv"
    table.to_csv(path, index=False)
    scorer_path = external_data / "tools/oracle.py"
    command = [sys.executable, scorer_path, path, external_data / "data/lls48/maps.txt"]
    expected = json.loads(subprocess.check_output(command))
    result = lls48.evaluate(path, replica_dataset.select(videos))
    assert_metrics_equal(result.model_dump(mode="json")["metrics"], expected)


@pytest.mark.slow
def test_three_table_formats_give_the_same_result(
    replica, replica_dataset, authors_tables, tmp_path
):
    spatial_table = authors_tables["spatial"]
    frame_ids = spatial_table.image_path.str.removesuffix(".png").rename("frame_id")
    table = pd.concat([spatial_table[TRIPLET_COLUMNS].add_prefix("triplet_"), frame_ids], axis=1)
    shuffled_table = table.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)
    shuffled_table.to_parquet(tmp_path / "predictions.parquet")
    result = lls48.evaluate(tmp_path / "predictions.parquet", replica_dataset)
    assert lls48.evaluate(replica / "authors-spatial.csv", replica_dataset) == result
    assert lls48.evaluate(replica / "authors-temporal.csv", replica_dataset) == result
    assert result.protocol.triplets - result.protocol.null_triplets == 179


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file_format", "corrupt", "offending_value"),
    [
        ("spatial", lambda table: table.assign(image_path=np.roll(table.image_path, 5)), "tri0"),
        ("temporal", lambda table: table.assign(image_id=np.roll(table.image_id, 5)), "tri0"),
        ("spatial", lambda table: table.assign(fold=table.fold + 1), "fold 1, not fold 0"),
        ("spatial", lambda table: table.drop(columns="265"), "has 265"),
        ("temporal", lambda table: table.replace("VID10.npy_1", "VID10.npy_999"), "VID10.npy_999"),
    ],
)
def test_authors_table_that_mismatches_the_dataset_is_rejected(
    replica_dataset, authors_tables, tmp_path, file_format, corrupt, offending_value
):
    first_rows = authors_tables[file_format][:100]
    corrupt(first_rows).to_csv(tmp_path / "predictions.csv", index=False)
    with pytest.raises(PredictionMismatchError, match=offending_value):
        lls48.evaluate(tmp_path / "predictions.csv", replica_dataset)
