"""Predictions whose classes are numbered differently from the labels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import lls48
from lls48 import InputError, Predictions
from lls48.datasets.catalog import CHOLEC80_PHASES
from lls48.evaluation.errors import ClassNumberingError
from tests.support.files import CSV_VARIANT_WRITERS, read_rows
from tests.support.predictions import write_phase_file

SWAPPED_PHASES = np.array([0, 1, 2, 3, 6, 5, 4])
SWAP_ENTRY = "phase=4:6,6:4"


@pytest.fixture(scope="module")
def cholec80(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cholec80")
    rng = np.random.default_rng(0)
    for video_number in range(41, 49):
        phases = np.repeat(range(7), rng.integers(20, 60, 7))
        write_phase_file(directory / f"video{video_number}-phase.txt", phases)
    return lls48.open_dataset(directory)


def predict_phases(dataset, mapping=range(7)):
    """Return predictions whose accuracy is 90% before `mapping` is applied."""
    phases = dataset.labels("phase")
    phases[::10] = (phases[::10] + 3) % 7
    return Predictions(dataset.frame_ids, phase=np.array(mapping)[phases])


def compute_accuracy(predictions, dataset, **options):
    return lls48.evaluate(predictions, dataset, **options).metrics["phase_accuracy_pooled"].mean


def get_suggested_renumbering(predictions, dataset):
    with pytest.raises(ClassNumberingError) as error:
        lls48.evaluate(predictions, dataset)
    assert "--renumber" not in str(error.value)
    return error.value.renumber_entries[0]


def test_cli_rejects_swapped_phases_until_renumbered(cli, cholec80, tmp_path):
    predict_phases(cholec80, SWAPPED_PHASES).write(tmp_path / "predictions.csv")
    command = ["evaluate", tmp_path / "predictions.csv", "--data", cholec80.root, "--json"]
    error = cli(*command, ok=False).error
    assert "GallbladderRetraction" in error
    assert f"--renumber {SWAP_ENTRY}" in error
    assert "--renumber phase=none" in error
    metrics = cli(*command, "--renumber", SWAP_ENTRY).json()["metrics"]
    assert metrics["phase_accuracy_pooled"]["mean"] == pytest.approx(0.9, abs=0.001)


def test_renumber_none_scores_swapped_phases_as_numbered(cholec80):
    predictions = predict_phases(cholec80, SWAPPED_PHASES)
    assert compute_accuracy(predictions, cholec80, renumber="phase=none") < 0.75


def test_incorrect_renumbering_is_rejected(cholec80):
    predictions = predict_phases(cholec80, SWAPPED_PHASES)
    with pytest.raises(ClassNumberingError, match="0:1,1:0"):
        lls48.evaluate(predictions, cholec80, renumber="phase=0:1,1:0")


def test_alphabetical_score_columns_are_rejected_until_renumbered(cholec80):
    scores = np.eye(7)[cholec80.labels("phase")][:, np.argsort(CHOLEC80_PHASES)]
    predictions = Predictions(cholec80.frame_ids, phase=scores)
    entry = get_suggested_renumbering(predictions, cholec80)
    assert entry == "phase=0:1,1:5,5:6,6:0"
    assert compute_accuracy(predictions, cholec80, renumber=entry) == 1


@pytest.mark.parametrize("num_classes", [6, 7])
def test_one_based_indices_are_rejected_until_renumbered(cholec80, tmp_path, num_classes):
    dataset = cholec80.where(cholec80.labels("phase") < num_classes)
    path = tmp_path / "predictions.csv"
    Predictions(dataset.frame_ids, phase=dataset.labels("phase") + 1).write(path)
    assert get_suggested_renumbering(path, dataset) == "phase=-1"
    assert compute_accuracy(path, dataset, renumber="phase=-1") == 1


@pytest.fixture
def one_based_score_file(cholec80, tmp_path):
    table = pd.DataFrame(np.eye(7)[cholec80.labels("phase")], columns=range(1, 8))
    table.add_prefix("phase_").assign(frame_id=cholec80.frame_ids).to_csv(tmp_path / "scores.csv")
    return tmp_path / "scores.csv"


def test_one_based_score_columns_are_rejected_until_renumbered(cholec80, one_based_score_file):
    assert get_suggested_renumbering(one_based_score_file, cholec80) == "phase=-1"
    assert compute_accuracy(one_based_score_file, cholec80, renumber="phase=-1") == 1


def test_single_video_with_swapped_phases_gets_a_note(cholec80):
    video = cholec80.select("video41")
    result = lls48.evaluate(predict_phases(video, SWAPPED_PHASES), video)
    assert "4:6,6:4" in str(result.notes)


def test_single_video_with_exactly_swapped_labels_is_rejected(cholec80):
    video = cholec80.select("video41")
    predictions = Predictions(video.frame_ids, phase=SWAPPED_PHASES[video.labels("phase")])
    assert get_suggested_renumbering(predictions, video) == SWAP_ENTRY


@pytest.mark.parametrize("model", ["constant", "random", "merged", "adjacent", "lagging"])
def test_weak_model_is_scored(cholec80, model):
    y_true = cholec80.labels("phase")
    rng = np.random.default_rng(0)
    videos = cholec80.get_group_slices("video")
    y_pred = {
        "constant": np.ones_like(y_true),
        "random": rng.integers(7, size=len(y_true)),
        "merged": np.where(y_true == 4, 6, y_true),
        "adjacent": (y_true + rng.choice([-1, 1], len(y_true))).clip(0, 6),
        "lagging": np.concatenate([np.append([0] * 40, y_true[video][:-40]) for video in videos]),
    }[model]
    accuracy = compute_accuracy(Predictions(cholec80.frame_ids, phase=y_pred), cholec80)
    assert accuracy == pytest.approx((y_pred == y_true).mean())


@pytest.mark.parametrize(
    ("entry", "offending_value"),
    [
        ("4:6", "4:6"),
        ("phase=4:6", "4:6"),
        ("phase=7:8,8:7", "7:8"),
        ("phase=first", "first"),
        ("task=-1", "task"),
    ],
)
def test_invalid_renumbering_is_rejected(cholec80, entry, offending_value):
    with pytest.raises(InputError, match=offending_value):
        lls48.evaluate(predict_phases(cholec80), cholec80, renumber=entry)


def test_compare_renumbers_one_file_by_position(cholec80):
    files = {"a": predict_phases(cholec80), "b": predict_phases(cholec80, SWAPPED_PHASES)}
    with pytest.raises(ClassNumberingError) as error:
        lls48.compare(files, cholec80, resamples=100)
    assert f"--renumber 2:{SWAP_ENTRY}" in error.value.hint
    comparison = lls48.compare(files, cholec80, resamples=100, renumber=f"2:{SWAP_ENTRY}")
    assert comparison.levels["phase"].differences[0].metrics["phase_accuracy"].value == 0


def test_compare_suggests_position_for_one_based_score_columns(cholec80, one_based_score_file):
    with pytest.raises(ClassNumberingError) as error:
        lls48.compare({"a": predict_phases(cholec80), "b": one_based_score_file}, cholec80)
    assert error.value.renumber_entries == ("2:phase=-1",)


@pytest.mark.parametrize("csv_variant", [None, "upper case", "semicolons and decimal commas"])
def test_csv_class_names_survive_editing_and_are_checked(dataset, tmp_path, csv_variant):
    path = tmp_path / "predictions.csv"
    class_order = [1, 0, *range(2, 12)]
    class_names = [dataset.vocabulary.names("triplet")[index] for index in class_order]
    scores = dataset.labels()[:, class_order]
    Predictions(dataset.frame_ids, scores, classes={"triplet": class_names}).write(path)
    table = pd.read_csv(path)
    assert (table.filter(like="triplet_").to_numpy() == scores).all()
    assert table.dropna().frame_id.tolist() == dataset.frame_ids

    table[dataset.get_test_fold_indices() == 3].to_csv(path, index=False)
    if csv_variant:
        CSV_VARIANT_WRITERS[csv_variant](path, read_rows(path))
    with pytest.raises(ClassNumberingError, match=r"(?i)'hook, dissect, liver'") as error:
        lls48.evaluate(path, dataset)
    assert error.value.renumber_entries == ("triplet=0:1,1:0",)
    assert lls48.evaluate(path, dataset, renumber="triplet=0:1,1:0").metrics["ap_ivt"].mean == 1


def test_matching_class_names_skip_the_statistical_check(cholec80, tmp_path):
    predictions = predict_phases(cholec80, SWAPPED_PHASES)
    replace(predictions, classes={"phase": CHOLEC80_PHASES}).write(tmp_path / "predictions.csv")
    assert compute_accuracy(tmp_path / "predictions.csv", cholec80) < 0.75
