"""Phase, step and task metrics, including the relaxed-boundary variants."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import average_precision_score, jaccard_score

import lls48
from lls48 import Predictions
from lls48.data.columns import build_column_from_multi_hot
from lls48.errors import ConfigurationError
from lls48.metrics.relaxed_boundaries import RELAXED_VARIANTS, compute_correct_mask
from lls48.metrics.segmental import SequenceLayout
from lls48.schema import Level, Split, Vocabulary
from tests.support.predictions import write_phase_file

CLIP_LENGTH = 5


def create_phase_dataset(dataset, phases):
    """Return `dataset` with `phases` as its only labels, and every case in the test set."""
    if phases.ndim == 2:
        level = Level(classes=[None] * phases.shape[1], multi_label=True)
        column = build_column_from_multi_hot(phases)
    else:
        level = Level(classes=[None] * 7)
        column = pa.array(phases, "i2")
    table = dataset.table.drop_columns(list(dataset.vocabulary.levels))
    card = dataset.card.model_copy(
        update={"vocabulary": Vocabulary(phase=level), "splits": {"all": Split(test=dataset.cases)}}
    )
    return replace(dataset, table=table.append_column("phase", column), card=card)


def score_phase_file(directory, seconds, y_true, y_pred, **options):
    write_phase_file(directory / "labels/video41-phase.txt", y_true, seconds)
    write_phase_file(directory / "predictions/video41-phase.txt", y_pred, seconds)
    dataset = lls48.open_dataset(directory / "labels")
    return lls48.evaluate(directory / "predictions", dataset, **options).metrics


def test_class_names_and_scores_of_two_levels_are_scored_together(dataset, tmp_path):
    steps = dataset.labels("step")
    tasks = dataset.labels("task")
    tasks[:3] = (4 * steps[:3] + 8) % 18  # A task of another step.
    lines = ["Frame ID;STEP;" + ";".join(f"task_{index}" for index in range(18))]
    for frame_id, step, task in zip(dataset.frame_ids, steps, tasks, strict=True):
        scores = ("0,9" if index == task else "0,005" for index in range(18))
        lines.append(f"{frame_id};Step {step};{';'.join(scores)}")
    (tmp_path / "levels.csv").write_text("\n".join(lines))
    metrics = lls48.evaluate(tmp_path / "levels.csv", dataset).metrics
    assert metrics["step_accuracy"].mean == metrics["step_jaccard"].mean == 1
    assert metrics["task_accuracy"].folds == pytest.approx([0.9, 1, 1, 1, 1])
    assert metrics["step_task_consistency"].folds == pytest.approx([0.9, 1, 1, 1, 1])
    assert "ap_ivt" not in metrics


def test_segmental_metrics_do_not_join_events_across_clips(dataset):
    dataset = create_phase_dataset(dataset.select("VID01"), np.repeat([0, 0, 1], CLIP_LENGTH))
    predictions = Predictions(dataset.frame_ids, phase=np.repeat([0, 1, 1], CLIP_LENGTH))
    metrics = lls48.evaluate(predictions, dataset).metrics
    assert metrics["phase_edit"].mean == metrics["phase_segment_f1_iou10"].mean == 2 / 3


def test_multi_label_metrics_equal_scikit_learn(dataset):
    rng = np.random.default_rng(0)
    y_true = rng.random((len(dataset), 4)) < 0.5
    y_score = (0.3 * y_true + 0.7 * rng.random(y_true.shape)).round(1)
    dataset = create_phase_dataset(dataset, y_true)
    metrics = lls48.evaluate(Predictions(dataset.frame_ids, phase=y_score), dataset).metrics
    assert metrics["phase_map"].mean == pytest.approx(average_precision_score(y_true, y_score))
    video_jaccard = [
        jaccard_score(y_true[frames], y_score[frames] >= 0.5, average="macro")
        for frames in dataset.get_group_slices("video")
    ]
    assert metrics["phase_jaccard"].mean == pytest.approx(np.mean(video_jaccard))


@pytest.mark.parametrize("variant", RELAXED_VARIANTS)
@pytest.mark.parametrize("clip_phases", [[0, 1, 1], [0, 0, 0]], ids=["leading", "lagging"])
def test_relaxed_boundaries_tolerate_nothing_at_a_gap_between_clips(dataset, variant, clip_phases):
    video = dataset.select("VID01")
    layout = SequenceLayout(
        video_start_mask=video.get_group_start_mask("video"),
        segment_start_mask=video.get_group_start_mask("segment"),
        times=np.array(video.get_column("time")),
    )
    y_true = np.repeat([0, 0, 1], CLIP_LENGTH)
    y_pred = np.repeat(clip_phases, CLIP_LENGTH)
    assert (compute_correct_mask(y_true, y_pred, layout, variant) == (y_true == y_pred)).all()


@pytest.mark.parametrize("variant", ["legacy", "lenient"])
def test_relaxed_is_rejected_for_steps_or_an_unknown_variant(dataset, variant):
    predictions = Predictions(dataset.frame_ids, step=dataset.labels("step"))
    with pytest.raises(ConfigurationError, match=variant):
        lls48.evaluate(predictions, dataset, relaxed=variant)


@pytest.mark.parametrize(
    ("y_pred", "expected_correct_counts"),
    [
        # Four seconds early. The legacy variant accepts three errors near the start instead.
        (np.repeat([0, 5, 0, 1], [6, 3, 17, 34]), (53, 56, 57)),
        # Twelve seconds late, of which ten are tolerated.
        (np.repeat([0, 1], [42, 18]), (48, 58, 58)),
    ],
)
def test_relaxed_accuracy_equals_hand_calculation(tmp_path, y_pred, expected_correct_counts):
    y_true = np.repeat([0, 1], 30)
    metrics = score_phase_file(tmp_path, range(60), y_true, y_pred, relaxed=RELAXED_VARIANTS)
    suffixes = ["", "_relaxed_legacy", "_relaxed_corrected"]
    correct_counts = [60 * metrics[f"phase_accuracy{suffix}"].mean for suffix in suffixes]
    assert correct_counts == pytest.approx(expected_correct_counts)


def test_relaxed_metrics_are_omitted_by_default(tmp_path):
    phases = np.repeat([0, 1], 30)
    metrics = score_phase_file(tmp_path, range(60), phases, phases)
    assert not [name for name in metrics if "relaxed" in name]


def test_relaxed_tolerance_counts_seconds_rather_than_rows(tmp_path):
    seconds = [90 * clip + frame for clip in range(4) for frame in range(CLIP_LENGTH)]
    y_true = np.repeat([0, 0, 1, 1], CLIP_LENGTH)
    y_pred = np.repeat([1, 0, 1, 0], CLIP_LENGTH)
    metrics = score_phase_file(tmp_path, seconds, y_true, y_pred, relaxed=RELAXED_VARIANTS)
    for variant in RELAXED_VARIANTS:
        assert metrics[f"phase_accuracy_relaxed_{variant}"].mean == 0.5
