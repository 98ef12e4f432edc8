"""Prediction tables as other programs write them, valid and invalid."""

import re

import numpy as np
import pandas as pd
import pytest

import lls48
from lls48 import InputError
from lls48.datasets.catalog import LLS48
from lls48.errors import FileFormatError
from lls48.evaluation.errors import PredictionMismatchError
from lls48.schema import Result, Split
from tests.support.files import CSV_VARIANT_WRITERS, read_rows
from tests.support.predictions import add_split, create_noisy_predictions

FIRST_FRAME_ID = "VID01/01_001/frame_00001"
COMPONENT_COUNT = 4 + 4 + 5


@pytest.fixture
def csv_path(dataset, tmp_path):
    create_noisy_predictions(dataset).write(tmp_path / "predictions.csv")
    return tmp_path / "predictions.csv"


def set_first_score(table, value):
    table = table.astype(object)
    table.loc[0, "triplet_3"] = value
    return table


@pytest.mark.parametrize(
    ("corrupt", "offending_value"),
    [
        (lambda table: table[1:], FIRST_FRAME_ID),
        (lambda table: pd.concat([table, table[:1]]), FIRST_FRAME_ID),
        (lambda table: table.replace(FIRST_FRAME_ID, "VID99/x"), "VID99/x"),
        (lambda table: table.drop(columns="triplet_7"), "triplet_7"),
        (lambda table: table.assign(triplet_12=0.5), "triplet_12"),
        (lambda table: table.assign(instrument_0=0.5), "instrument_0"),
        (lambda table: table.assign(fold=0), "fold 1"),
    ],
)
def test_table_that_mismatches_the_dataset_is_rejected(dataset, csv_path, corrupt, offending_value):
    corrupt(pd.read_csv(csv_path)).to_csv(csv_path, index=False)
    with pytest.raises(PredictionMismatchError, match=offending_value) as error:
        lls48.evaluate(csv_path, dataset)
    assert not re.search(r"\s--|`lls48 ", str(error.value)), "Command-line advice belongs in hint"


@pytest.mark.parametrize(
    ("corrupt", "offending_value"),
    [
        (lambda table: set_first_score(table, np.inf), f"'inf'.*triplet_3.*{FIRST_FRAME_ID}"),
        (lambda table: set_first_score(table, ""), "triplet_3"),
        (lambda table: set_first_score(table, "#DIV/0!"), "#DIV/0!"),
        (lambda table: set_first_score(table, "1,234"), "1,234"),
        (lambda table: table.assign(Triplet_0=0.5), "triplet_0"),
        (lambda table: table[:0], "predictions.csv"),
        (lambda table: table.rename(columns={"frame_id": "name"}), "frame_id"),
    ],
)
def test_malformed_table_is_rejected(dataset, csv_path, corrupt, offending_value):
    corrupt(pd.read_csv(csv_path)).to_csv(csv_path, index=False)
    with pytest.raises(InputError, match=offending_value):
        lls48.evaluate(csv_path, dataset)


@pytest.mark.parametrize(
    ("header", "cells", "offending_value"),
    [
        ("step", "5", "step 5"),
        ("step,task", "1,", f"task.*{FIRST_FRAME_ID}"),
        ("step_0,step_1", "1,0", "step_2"),
        ("step,step_0,step_1,step_2,step_3,step_4", "1,1,0,0,0,0", f"step.*{FIRST_FRAME_ID}"),
        ("phase", "1", "triplet_0"),
    ],
)
def test_invalid_workflow_column_is_rejected(dataset, tmp_path, header, cells, offending_value):
    lines = [f"frame_id,{header}", *(f"{frame_id},{cells}" for frame_id in dataset.frame_ids)]
    (tmp_path / "invalid.csv").write_text("\n".join(lines))
    with pytest.raises(InputError, match=offending_value):
        lls48.evaluate(tmp_path / "invalid.csv", dataset)


@pytest.mark.parametrize("file_name", ["truncated.csv", "truncated.parquet"])
def test_truncated_file_is_rejected(dataset, tmp_path, file_name):
    path = tmp_path / file_name
    create_noisy_predictions(dataset).write(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match=file_name):
        lls48.evaluate(path, dataset)


@pytest.mark.parametrize("file_name", ["predictions.json", "upload"])
def test_json_is_rejected_as_unsupported(dataset, tmp_path, file_name):
    (tmp_path / file_name).write_text('{\n "VID01": [0, 1]}')
    with pytest.raises(FileFormatError, match=r"(?i)json file"):
        lls48.evaluate(tmp_path / file_name, dataset)


def test_csv_variants_of_predictions_and_labels_give_the_same_result(
    dataset_copy, dataset, csv_path
):
    expected = lls48.evaluate(csv_path, dataset)
    paths = [csv_path, dataset_copy / "dataframe/LLS48_TRI195.csv"]
    rows_by_path = {path: read_rows(path) for path in paths}
    for variant, write_variant in CSV_VARIANT_WRITERS.items():
        for path, rows in rows_by_path.items():
            write_variant(path, rows)
        assert lls48.evaluate(csv_path, lls48.open_dataset(dataset_copy)) == expected, variant


@pytest.mark.slow
def test_large_csv_with_line_breaks_in_a_cell_gives_the_same_result(dataset, csv_path):
    expected = lls48.evaluate(csv_path, dataset)
    pd.read_csv(csv_path, dtype=str).assign(note="line\n" * 12_000).to_csv(csv_path, index=False)
    assert lls48.evaluate(csv_path, dataset) == expected


@pytest.mark.parametrize(
    ("file_name", "read_table"),
    [("template.csv", pd.read_csv), ("template.parquet", pd.read_parquet)],
)
def test_template_is_scored_only_when_filled(cli, dataset, tmp_path, file_name, read_table):
    template_path = tmp_path / file_name
    cli("template", "--out", template_path, "--data", dataset.root)
    assert "triplet_0" in cli("evaluate", template_path, "--data", dataset.root, ok=False).error
    table = read_table(template_path)
    table.iloc[:, 1:] = dataset.labels()
    table.to_csv(tmp_path / "filled.csv", index=False)
    output = cli("evaluate", tmp_path / "filled.csv", "--data", dataset.root, "--json")
    assert Result(**output.json()).metrics["ap_ivt"].mean == 1


@pytest.mark.parametrize("extra_output_count", [COMPONENT_COUNT, COMPONENT_COUNT + 7])
def test_component_and_phase_outputs_are_ignored(dataset, tmp_path, extra_output_count):
    extra_outputs = np.random.default_rng(0).uniform(0, 2, (len(dataset), extra_output_count))
    table = pd.DataFrame(np.hstack([dataset.labels(), extra_outputs]))
    table.assign(image_path=dataset.get_column("image")).to_csv(tmp_path / "outputs.csv")
    metrics = lls48.evaluate(tmp_path / "outputs.csv", dataset).metrics
    assert {metrics[name].mean for name in ("ap_i", "ap_v", "ap_t", "ap_ivt")} == {1}


@pytest.fixture
def fixed_split_path(dataset, tmp_path):
    """A table whose fold column says `val` for VID01, and `test` for VID02 and VID03."""
    table = pd.DataFrame(dataset.labels()).assign(image_path=dataset.get_column("image"))
    table[:45].assign(fold=["val"] * 15 + ["test"] * 30).to_csv(tmp_path / "predictions.csv")
    return tmp_path / "predictions.csv"


def test_fold_column_with_test_requires_a_fixed_split(dataset, fixed_split_path):
    with pytest.raises(PredictionMismatchError, match="VID02, VID03"):
        lls48.evaluate(fixed_split_path, dataset)


def test_fold_column_with_test_selects_the_fixed_split(dataset, fixed_split_path):
    dataset = add_split(dataset, "holdout", Split(validation=["VID01"], test=["VID02", "VID03"]))
    result = lls48.evaluate(fixed_split_path, dataset)
    assert result.protocol.split == "holdout"
    assert result.protocol.frames == 30
    assert "VID04" in result.notes[-1]
    with pytest.raises(PredictionMismatchError, match=r"holdout.*cross-validation"):
        lls48.evaluate(fixed_split_path, dataset, "cross-validation")


def test_lls48_challenge_split_has_the_published_cases():
    split = LLS48.splits["challenge"]
    assert split.validation == ("VID04", "VID06", "VID07", "VID11")
    assert split.test == ("VID23", "VID27", "VID32", "VID34", "VID43", "VID47")
    assert len(split.train) == 38
