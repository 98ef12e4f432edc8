"""The triplet metrics, protocol and official status of a result."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import lls48
from lls48 import Predictions
from lls48.evaluation.errors import PredictionMismatchError
from lls48.schema import Split
from tests.support.files import read_rows, write_rows
from tests.support.predictions import (
    add_split,
    create_multi_run_predictions,
    create_noisy_predictions,
    create_perfect_predictions,
)

NON_NULL_TRIPLET_COUNT = 10
SEED_RUN_NAMES = ["seed 0 fold 0", "seed 1 fold 0"]


@pytest.fixture
def official_dataset(dataset):
    """A dataset that counts as published, with a fixed split that requires two fold models."""
    cases = dataset.cases
    split = Split(folds=[cases[:3], cases[3:6]], test=cases[6:])
    return add_split(replace(dataset, unofficial_reason=None), "fixed", split)


def compute_ap(predictions, dataset, split=None):
    return lls48.evaluate(predictions, dataset, split).metrics["ap_ivt"]


def test_perfect_predictions_score_one_despite_absent_classes(dataset):
    result = lls48.evaluate(create_perfect_predictions(dataset), dataset)
    assert any(video.classes < NON_NULL_TRIPLET_COUNT for video in result.videos)
    assert {metric.mean for metric in result.metrics.values()} == {1}


def test_pooled_ap_and_top_k_recall_equal_direct_calculation(dataset):
    test_set = dataset.fold(2).test
    predictions = create_noisy_predictions(test_set)
    y_true = test_set.labels()
    metrics = lls48.evaluate(predictions, dataset).metrics
    class_ap = {
        index: average_precision_score(y_true[:, index], predictions.triplet[:, index])
        for index in np.flatnonzero(y_true.any(axis=0))
    }
    non_null_ap = [ap for index, ap in class_ap.items() if index < NON_NULL_TRIPLET_COUNT]
    assert metrics["ap_ivt_with_null_pooled"].mean == pytest.approx(np.mean([*class_ap.values()]))
    assert metrics["ap_ivt_pooled"].mean == pytest.approx(np.mean(non_null_ap))
    top_labels = np.take_along_axis(y_true, np.argsort(-predictions.triplet)[:, :5], axis=1)
    assert metrics["top5_recall_ivt"].mean == pytest.approx(top_labels.sum() / y_true.sum())


def test_ap_ivt_excludes_null_triplets(dataset):
    scores = dataset.labels()
    scores[:, NON_NULL_TRIPLET_COUNT:] = 1 - scores[:, NON_NULL_TRIPLET_COUNT:]
    metrics = lls48.evaluate(Predictions(dataset.frame_ids, scores), dataset).metrics
    assert metrics["ap_ivt_with_null"].mean < metrics["ap_ivt"].mean == 1


def test_logits_keep_ap_and_omit_thresholded_metrics(dataset):
    probabilities = create_noisy_predictions(dataset)
    expected = lls48.evaluate(probabilities, dataset)
    result = lls48.evaluate(replace(probabilities, triplet=np.log(probabilities.triplet)), dataset)
    assert result.metrics["ap_ivt"] == expected.metrics["ap_ivt"]
    assert "segment_f1_ivt" not in result.metrics
    assert len(result.notes) == len(expected.notes) + 1


def test_cross_validation_averages_runs_within_each_fold(dataset, tmp_path):
    create_multi_run_predictions(dataset, ["a", "b"]).write(tmp_path / "runs.parquet")
    metric = compute_ap(tmp_path / "runs.parquet", dataset)
    runs = [compute_ap(create_noisy_predictions(dataset, seed), dataset) for seed in range(2)]
    assert metric.folds == pytest.approx(np.mean([run.folds for run in runs], axis=0))
    assert metric.std_over_runs == pytest.approx(np.std([run.mean for run in runs]))


def test_fixed_split_reports_each_run(official_dataset):
    predictions = create_multi_run_predictions(official_dataset, ["a", "b"])
    metric = compute_ap(predictions, official_dataset, "fixed")
    run_means = [
        compute_ap(create_noisy_predictions(official_dataset, seed), official_dataset, "fixed").mean
        for seed in range(2)
    ]
    assert list(metric.folds) == run_means
    assert metric.std == pytest.approx(np.std(run_means))


def test_unlabeled_frames_are_not_scored_as_negatives(dataset, tmp_path):
    lls48.write_dataset(dataset, tmp_path / "plain", images=False)
    rows = read_rows(tmp_path / "plain/frames.csv")
    rows[1][rows[0].index("triplet")] = ""
    write_rows(tmp_path / "plain/frames.csv", rows)
    scores = dataset.labels() * 0.9
    scores[0] = 1
    predictions = Predictions(dataset.frame_ids, scores)
    result = lls48.evaluate(predictions, lls48.open_dataset(tmp_path / "plain"))
    assert result.metrics["ap_ivt"].mean == 1
    assert result.protocol.frames == len(dataset) - 1


def test_label_checksum_changes_with_a_label(dataset_copy, dataset):
    label_path = dataset_copy / "dataframe/LLS48_TRI195.csv"
    rows = read_rows(label_path)
    rows[1][-1] = str(1 - int(rows[1][-1]))
    write_rows(label_path, rows)
    edited_dataset = lls48.open_dataset(dataset_copy)
    assert edited_dataset.compute_label_checksum() != dataset.compute_label_checksum()


def test_subset_of_folds_is_unofficial(official_dataset):
    predictions = create_noisy_predictions(official_dataset)
    keep_mask = np.isin(official_dataset.get_test_fold_indices(), [1, 3])
    subset = Predictions(np.array(predictions.frame_ids)[keep_mask], predictions.triplet[keep_mask])
    complete_result = lls48.evaluate(predictions, official_dataset)
    partial_result = lls48.evaluate(subset, official_dataset)
    assert complete_result.official
    assert not partial_result.official
    assert partial_result.protocol.folds == (1, 3)
    assert partial_result.metrics["ap_ivt"].folds == complete_result.metrics["ap_ivt"].folds[1::2]


def test_missing_last_seconds_are_unofficial(official_dataset):
    complete_result = lls48.evaluate(create_perfect_predictions(official_dataset), official_dataset)
    predictions = create_perfect_predictions(official_dataset, dropped_frame_count=1)
    result = lls48.evaluate(predictions, official_dataset)
    assert not result.official
    assert result.protocol.frames == 140
    assert result.metrics["ap_ivt"].mean == 1
    assert "10 videos" in result.notes[0]
    assert result.protocol.label_checksum != complete_result.protocol.label_checksum


def test_two_missing_seconds_are_rejected(dataset):
    with pytest.raises(PredictionMismatchError, match=dataset.frame_ids[13]):
        lls48.evaluate(create_perfect_predictions(dataset, dropped_frame_count=2), dataset)


@pytest.mark.parametrize(
    ("run_names", "fold_models", "is_official"),
    [
        (["a"], {}, False),
        (["a", "b"], {}, True),
        (["a", "b"], {"a": "first", "b": "first"}, False),
        (SEED_RUN_NAMES, dict(zip(SEED_RUN_NAMES, ["first", "second"], strict=True)), True),
    ],
)
def test_fixed_split_is_official_with_all_fold_models(
    official_dataset, tmp_path, run_names, fold_models, is_official
):
    predictions = create_multi_run_predictions(official_dataset, run_names)
    predictions = replace(predictions, fold_models=fold_models)
    predictions.write(tmp_path / "runs.parquet")
    for source in (predictions, tmp_path / "runs.parquet"):
        assert lls48.evaluate(source, official_dataset, "fixed").official == is_official


@pytest.mark.parametrize("file_name", ["runs.parquet", "runs.csv"])
@pytest.mark.parametrize(
    ("run_names", "is_official"), [(SEED_RUN_NAMES, False), (["fold 0", "fold 1"], True)]
)
def test_fold_models_default_to_the_folds_in_run_names(
    official_dataset, tmp_path, file_name, run_names, is_official
):
    create_multi_run_predictions(official_dataset, run_names).write(tmp_path / file_name)
    assert lls48.evaluate(tmp_path / file_name, official_dataset, "fixed").official == is_official
