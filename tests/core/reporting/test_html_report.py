from dataclasses import replace

import pytest

import lls48
from lls48.reporting.html_report import split_head_and_tail
from lls48.schema import Provenance, Split
from tests.support.predictions import (
    add_split,
    create_multi_run_predictions,
    create_noisy_predictions,
)


@pytest.fixture
def result(dataset):
    return lls48.evaluate(create_noisy_predictions(dataset), dataset)


def render_report(result, directory):
    lls48.write_report(result, directory / "report.html")
    return (directory / "report.html").read_text("utf-8")


def test_report_is_self_contained_and_escapes_text(cli, dataset, result, tmp_path):
    provenance = Provenance(method="<script>alert(1)</script>")
    path = tmp_path / "predictions.parquet"
    replace(create_noisy_predictions(dataset), provenance=provenance).write(path)
    cli("evaluate", path, "--data", dataset.root, "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert f"{100 * result.metrics['ap_ivt'].mean:.2f}" in page
    assert "grasper, retract, liver" in page
    assert "&lt;script&gt;" in page
    assert not any(reference in page for reference in ("<script", "://", "src="))


def test_report_and_terminal_state_triplet_counts_and_std_axis(cli, dataset, result, tmp_path):
    create_noisy_predictions(dataset).write(tmp_path / "predictions.csv")
    terminal_output = cli("evaluate", tmp_path / "predictions.csv", "--data", dataset.root).out
    for text in (terminal_output, render_report(result, tmp_path)):
        assert "10 of 12" in text
        assert "over folds" in text


def test_report_of_a_fixed_split_has_a_column_for_each_run(dataset, tmp_path):
    dataset = add_split(dataset, "fixed", Split(train=dataset.cases[:6], test=dataset.cases[6:]))
    result = lls48.evaluate(create_multi_run_predictions(dataset, ["a", "b"]), dataset, "fixed")
    page = render_report(result, tmp_path)
    assert "<th>Run a</th><th>Run b</th>" in page
    assert "over runs" in page


def test_report_has_a_confusion_matrix_for_each_single_label_level(dataset, tmp_path):
    predictions = lls48.Predictions(
        dataset.frame_ids, step=dataset.labels("step"), task=dataset.labels("task")
    )
    page = render_report(lls48.evaluate(predictions, dataset), tmp_path)
    assert page.count('<table class="matrix">') == 2


def test_head_is_the_fewest_triplets_with_half_of_the_non_null_labels(dataset, result):
    head, tail = split_head_and_tail(result.classes["ivt"])
    assert head.support >= tail.support > head.support - 2 * head.classes[-1].support
    assert head.support + tail.support == dataset.labels()[:, :10].sum()
