"""Phase metrics against the output of the published reference scripts, on real predictions."""

import gzip
import json

import numpy as np
import pytest

import lls48
from lls48.datasets.catalog import CHOLEC80_PHASES
from lls48.metrics.relaxed_boundaries import (
    RELAXED_VARIANTS,
    compute_correct_mask,
    compute_relaxed_metrics,
    compute_relaxed_ratios,
)
from lls48.metrics.segmental import SequenceLayout
from tests.support.predictions import write_phase_file


@pytest.fixture(scope="module")
def edge_cases(external_data):
    return json.loads((external_data / "data/cholec80/relaxed-cases.json").read_text())


def assert_equals_percent(fractions, expected_percent):
    """Compare with percentages, in which None stands for NaN."""
    expected = np.array(expected_percent, float)
    np.testing.assert_allclose(100 * np.array(fractions, float), expected, atol=1e-9, rtol=0)


def concatenate_cases(cases):
    """Decode run-length encoded cases as the labels, predictions and layout of one test set."""
    labels = [np.repeat(*zip(*case["truth_runs"], strict=True)) for case in cases]
    predictions = [np.repeat(*zip(*case["prediction_runs"], strict=True)) for case in cases]
    times = np.concatenate(
        [np.arange(len(phases)) / case["fps"] for phases, case in zip(labels, cases, strict=True)]
    )
    layout = SequenceLayout(video_start_mask=times == 0, segment_start_mask=times == 0, times=times)
    return np.concatenate(labels), np.concatenate(predictions), layout


@pytest.mark.parametrize("variant", RELAXED_VARIANTS)
def test_relaxed_ratios_of_edge_cases_equal_the_script(edge_cases, variant):
    for case in edge_cases["cases"]:
        y_true, y_pred, layout = concatenate_cases([case])
        is_correct = compute_correct_mask(y_true, y_pred, layout, variant)
        assert_equals_percent(is_correct.mean(), case[variant]["accuracy"])
        ratios = compute_relaxed_ratios(y_true, y_pred, is_correct, layout.video_indices)
        for name, values in ratios.items():
            assert_equals_percent(values[0], case[variant][name])


@pytest.mark.parametrize("variant", RELAXED_VARIANTS)
def test_relaxed_means_of_edge_cases_equal_the_script(edge_cases, variant):
    case_by_name = {case["name"]: case for case in edge_cases["cases"]}
    for group in edge_cases["groups"]:
        y_true, y_pred, layout = concatenate_cases([case_by_name[name] for name in group["cases"]])
        metrics = compute_relaxed_metrics(y_true, y_pred, layout, variant)
        for name, expected in group[variant].items():
            metric = metrics[name]
            std = metric.std_over_videos if name == "accuracy" else metric.std_over_classes
            assert_equals_percent([metric.value, std], [expected["mean"], expected["std"]])


@pytest.mark.slow
def test_every_aggregation_of_real_predictions_equals_the_scripts(external_data, cli):
    directory = external_data / "data/cholec80/relaxed-real"
    reference = json.loads((directory / "expected.json").read_text())
    options = ["--data", directory / "gt-phase", "--relaxed", "legacy", "--relaxed", "corrected"]
    result = cli("evaluate", directory / "phase", *options, "--json").json()
    assert result["protocol"]["split"] == "40/40"
    assert result["protocol"]["frames"] == 98_234

    def assert_metric(name, expected_percent, field="mean"):
        assert_equals_percent(result["metrics"][f"phase_{name}"][field], expected_percent)

    for variant in RELAXED_VARIANTS:
        for name, expected in reference["summary"][variant].items():
            std_field = "std_over_videos" if name == "accuracy" else "std_over_classes"
            assert_metric(f"{name}_relaxed_{variant}", expected["mean"])
            assert_metric(f"{name}_relaxed_{variant}", expected["std"], std_field)
    strict = reference["strict"]
    assert_metric("accuracy", strict["accuracy"]["mean"])
    for name, expected_percent in strict["pooled"].items():
        assert_metric(f"{name}_pooled", expected_percent)
    for strategy in ("a", "b"):
        expected = strict[strategy.upper()]
        assert_metric(f"f1_of_video_means_{strategy}", expected["f1_of_video_means"])
        assert_metric(
            f"f1_of_means_{strategy}_all_cells", expected["f1_of_overall_means_all_cells"]
        )
        for name in ("precision", "recall", "jaccard", "f1"):
            prefix = f"{name}_{strategy}"
            assert_metric(name, strict["B"][name]["phase_wise"])
            assert_metric(f"{prefix}_class_wise", expected[name]["phase_wise"])
            assert_metric(f"{prefix}_class_wise", expected[name]["std_phases"], "std_over_classes")
            assert_metric(f"{prefix}_video_wise", expected[name]["video_wise"])
            assert_metric(f"{prefix}_video_wise", expected[name]["std_videos"], "std_over_videos")
            assert_metric(f"{prefix}_all_cells", expected[name]["all_cells"])
    segmental = reference["segmental"]
    assert_metric("edit", segmental["edit"])
    for iou_percent in (10, 25, 50):
        assert_metric(f"segment_f1_iou{iou_percent}", segmental[f"f1_at_{iou_percent}"]["pooled"])


@pytest.mark.slow
def test_surgeonassist_predictions_get_the_published_scores(external_data, tmp_path):
    for name in ("ground_truth", "pred"):
        compressed = (external_data / f"data/cholec80/surgeonassist/{name}.txt.gz").read_bytes()
        phases = gzip.decompress(compressed).decode().split()[3::2]
        assert set(phases) == set(CHOLEC80_PHASES)
        write_phase_file(tmp_path / name / "video41-phase.txt", phases)
    dataset = lls48.open_dataset(tmp_path / "ground_truth")
    metrics = lls48.evaluate(tmp_path / "pred", dataset, relaxed="legacy").metrics
    scores = [metrics["phase_accuracy"].mean, metrics["phase_accuracy_relaxed_legacy"].mean]
    for name in ("jaccard", "precision", "recall"):
        metric = metrics[f"phase_{name}_relaxed_legacy"]
        scores += [metric.mean, metric.std_over_classes]
    published_percent = [85.25, 85.81, 67.64, 9.19, 81.49, 5.72, 81.44, 8.33]
    assert [round(100 * score, 2) for score in scores] == published_percent
