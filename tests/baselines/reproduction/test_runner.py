from collections import Counter

import numpy as np
import pytest

from lls48.datasets.synthetic import generate_dataset
from lls48.errors import ConfigurationError
from lls48.schema import Split
from lls48_baselines.reproduction.runner import TableRunner, reproduce_table
from lls48_baselines.reproduction.tables import RowSpec, TableSpec, build_table_spec
from tests.support.training import (
    format_set_options,
    get_modification_times,
    get_quick_overrides,
    hash_stage_outputs,
    read_scores,
    replace_card,
)


@pytest.fixture(scope="module")
def small_dataset_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("small")
    generate_dataset(directory, case_count=5, clips_per_case=2)
    return directory


@pytest.fixture
def run_table(cli, small_dataset_directory, tmp_path):
    """A function that runs `reproduce` in `tmp_path / "tables"`, with one step for each stage."""

    def run_reproduce(table_name, *options):
        methods = {row.method for row in build_table_spec(table_name, None).rows} - {None}
        overrides = {key: 1 for method in methods for key in get_quick_overrides(method)}
        if "tod" in methods:
            overrides["first_checkpoint"] = 1  # It must not exceed the teacher's epoch count.
        command = ["reproduce", table_name, "--preset", "tiny", "--fold", 0, *options]
        command += ["--data", small_dataset_directory, "--out", tmp_path / "tables"]
        return cli(*command, *format_set_options(overrides))

    return run_reproduce


def get_rows_by_title(outcome):
    return {row["title"]: row for row in outcome.json()["rows"]}


def count_stages(output_directory, *stage_names):
    counts = Counter(name.rpartition("-")[0] for name in hash_stage_outputs(output_directory))
    return [counts[name] for name in stage_names]


@pytest.mark.parametrize(
    ("table_name", "row_count"),
    [("I", 17), ("2", 8), ("iii", 6), ("table-4", 7), ("V", 6), ("VI", 15), ("3x3", 9)],
)
def test_dry_run_lists_the_rows_without_a_dataset(cli, table_name, row_count):
    rows = get_rows_by_title(cli("reproduce", table_name, "--dry-run", "--json"))
    assert len(rows) == row_count
    assert list(rows)[-1] in cli("reproduce", table_name, "--dry-run").out


@pytest.mark.parametrize(
    ("table_name", "settings", "expected_text"),
    [
        ("VII", {}, "VII"),
        ("II", {"nonsense": 1}, "Self-distillation.*nonsense"),
        ("V", {"mrtt.strides": "2"}, r"mrtt\.strides"),
    ],
)
def test_invalid_table_or_setting_is_rejected_before_training(
    dataset, tmp_path, table_name, settings, expected_text
):
    with pytest.raises(ConfigurationError, match=expected_text):
        reproduce_table(table_name, dataset, tmp_path / "tables", preset="tiny", settings=settings)
    assert not (tmp_path / "tables").exists()


@pytest.mark.slow
def test_rows_and_tables_share_stages(run_table, tmp_path):
    output_directory = tmp_path / "tables"
    run_table("II")
    assert count_stages(output_directory, "bank", "student", "mrtt") == [1, 5, 3]
    *_, last_row = run_table("V", "--json").json()["rows"]
    assert count_stages(output_directory, "bank", "student", "mrtt") == [1, 5, 8]

    modification_times = get_modification_times(output_directory)
    output = run_table("V").out
    assert get_modification_times(output_directory) == modification_times
    assert f"{100 * last_row['metrics']['ap_ivt']['mean']:.2f}" in output
    assert last_row["quoted_percent"]["ap_ivt"] in output
    assert "1 of 5" in output


@pytest.mark.slow
def test_table_one_runs_every_method_and_draws_the_tail_figure(run_table, tmp_path):
    rows = get_rows_by_title(run_table("I", "--json"))
    assert all(row["metrics"]["ap_ivt"]["mean"] > 0 for row in rows.values())
    assert [title for title, row in rows.items() if row["from_description"]] == ["TOD-Large"]
    assert (tmp_path / "tables/figure-3.png").stat().st_size > 10_000


@pytest.mark.slow
def test_table_six_extracts_each_encoders_features_once(run_table, tmp_path):
    rows = get_rows_by_title(run_table("VI", "--json"))
    assert rows["Task: Trans-SVNet, CurConMix"]["quoted_percent"]["task_jaccard"] == "42.31 ± 2.81"
    assert "step_jaccard" in rows["Step: TeCNO, supervised"]["metrics"]
    assert count_stages(tmp_path / "tables", "student", "finetune", "features") == [1, 2, 3]


@pytest.mark.slow
def test_architectural_study_scores_three_seeds(run_table):
    row = get_rows_by_title(run_table("architectures", "--json"))["X3D-M + TCN"]
    assert row["protocol"]["runs"] == ["seed 0", "seed 1", "seed 2"]


@pytest.mark.slow
@pytest.mark.parametrize("second_folds", [(0, 1), (1,)])
def test_ensemble_row_keeps_folds_with_a_shared_test_set_apart(
    train_run, dataset, tmp_path, second_folds
):
    cases = tuple(dataset.cases)
    split = Split(folds=(cases[:4], cases[4:8]), test=cases[8:])
    dataset = replace_card(dataset, splits={"shared": split})
    row = RowSpec("mean", ensemble_members=("first", "second"))
    table = TableSpec(name="I", title="", rows=[row], published_tables=[])
    runner = TableRunner(
        table=table, dataset=dataset, output_directory=tmp_path, preset="tiny", overrides={}
    )
    for title, folds in {"first": (0, 1), "second": second_folds}.items():
        train_run("prior", runner.get_row_directory(title), data=dataset, folds=folds)
    runner.score_combined_rows()
    mean_scores = read_scores(runner.get_row_directory("mean")).filter(like="triplet_")
    expected = read_scores(runner.get_row_directory("second")).filter(like="triplet_")
    np.testing.assert_allclose(mean_scores, expected)
