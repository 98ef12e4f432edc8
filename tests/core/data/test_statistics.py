import pandas as pd
import pytest

from lls48.data.statistics import compute_cooccurrence


@pytest.fixture
def label_table(dataset):
    return pd.read_csv(dataset.root / "dataframe/LLS48_TRI195.csv")


def test_summary_counts_match_the_label_table(cli, dataset, label_table):
    summary = cli("info", "--data", dataset.root, "--json").json()
    assert (summary["cases"], summary["segments"], summary["frames"]) == (10, 30, 150)
    frame_counts = summary["levels"]["triplet"]["frames_by_class"]
    assert list(frame_counts.values()) == label_table.filter(like="tri").sum().tolist()


def test_cooccurrence_matches_the_label_table(dataset, label_table):
    matrix = compute_cooccurrence(dataset, "step", "task")
    for (step, task), expected_count in label_table.value_counts(["step", "task"]).items():
        assert matrix[step, task] == expected_count
