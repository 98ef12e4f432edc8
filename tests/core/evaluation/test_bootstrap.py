"""The half-sample bootstrap on simulated datasets."""

import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import lls48
from lls48 import Predictions
from lls48.data.columns import build_column_from_multi_hot, build_frame_table
from lls48.data.dataset import Dataset
from lls48.datasets.catalog import load_cholec_actions
from lls48.evaluation.bootstrap import Bootstrap
from lls48.evaluation.evaluator import Evaluator
from lls48.schema import DatasetCard, Level, Split, Vocabulary

FRAMES_PER_VIDEO = 20
FOLD_COUNT = 5


class Simulation:
    """A dataset with rare classes, and models whose accuracy varies by case."""

    def __init__(self, rng, actions, case_count, videos_per_case=1):
        self._rng = rng
        self._frames_per_case = videos_per_case * FRAMES_PER_VIDEO
        cases = [f"case{index}" for index in range(case_count)]
        videos = [f"{case}-{index}" for case in cases for index in range(videos_per_case)]
        frame_count = case_count * self._frames_per_case
        video_column = np.repeat(videos, FRAMES_PER_VIDEO).tolist()
        columns = {
            "frame_id": list(map(str, range(frame_count))),
            "image": [None] * frame_count,
            "case": np.repeat(cases, self._frames_per_case).tolist(),
            "video": video_column,
            "segment": video_column,
            "time": list(range(frame_count)),
        }
        class_frequencies = 0.4 / np.arange(1, len(actions.triplets) + 1) ** 1.3
        triplets = rng.random((frame_count, len(actions.triplets))) < class_frequencies
        steps = rng.integers(3, size=frame_count)
        phases = rng.random((frame_count, 3)) < 0.3
        labels = {
            "phase": build_column_from_multi_hot(phases),
            "step": pa.array(steps, "i2"),
            "triplet": build_column_from_multi_hot(triplets),
        }
        vocabulary = Vocabulary(
            phase=Level(classes=[None] * 3, multi_label=True),
            step=Level(classes=[None] * 3),
            actions=actions,
        )
        split = Split(folds=[cases[index::FOLD_COUNT] for index in range(FOLD_COUNT)])
        card = DatasetCard(name="Simulated", vocabulary=vocabulary, splits={"folds": split})
        self.dataset = Dataset(card, build_frame_table(Path(), columns, labels), Path(), "", None)
        self._multi_hot = {"triplet": triplets, "step": np.eye(3)[steps], "phase": phases}
        self._case_margins = rng.normal(1.2, 0.5, case_count)

    def predict(self, levels):
        """Draw a new model, and return its logits, rounded so that they have ties."""
        margins = self._case_margins + self._rng.normal(0, 0.3, len(self._case_margins))
        frame_margins = margins.repeat(self._frames_per_case)[:, None]
        logits = {
            level: self._rng.normal(frame_margins * self._multi_hot[level]).round(1)
            for level in levels
        }
        # Class names skip the statistical check of the class order, which would be slow.
        class_names = {level: self.dataset.vocabulary.names(level) for level in levels}
        return Predictions.from_levels(self.dataset.frame_ids, logits, classes=class_names)

    def create_bootstrap(self, level, resample_count):
        folds = range(FOLD_COUNT)
        return Bootstrap(self.dataset, "folds", level, folds, resample_count=resample_count)


@pytest.mark.parametrize("level", ["triplet", "step", "phase"])
@pytest.mark.parametrize(
    ("case_count", "resample_size", "is_stratified"), [(15, 10, True), (7, 4, False)]
)
def test_resampled_scores_equal_evaluating_each_resample(
    dataset, level, case_count, resample_size, is_stratified
):
    rng = np.random.default_rng(0)
    simulation = Simulation(rng, dataset.actions, case_count, videos_per_case=2)
    predictions = simulation.predict([level])
    bootstrap = simulation.create_bootstrap(level, resample_count=100)
    resampled_scores = bootstrap.compute_scores(Evaluator(predictions, simulation.dataset))
    assert bootstrap.is_stratified == is_stratified
    assert len(resampled_scores) >= 5
    assert bootstrap.case_weights.sum(axis=1).tolist() == [case_count] + [resample_size] * 100

    case_indices = simulation.dataset.get_group_start_mask("case").cumsum() - 1
    for resample_index, weights in enumerate(bootstrap.case_weights[:4]):
        frame_mask = weights[case_indices] == 1
        subset = simulation.dataset.where(frame_mask)
        logits = {level: predictions.levels[level][frame_mask]}
        expected = lls48.evaluate(Predictions.from_levels(subset.frame_ids, logits), subset).metrics
        for name, scores in resampled_scores.items():
            assert scores[resample_index] == pytest.approx(expected[name].mean, abs=1e-12), name


@pytest.mark.slow
@pytest.mark.parametrize(("case_count", "default_trial_count"), [(45, 100), (7, 250)])
def test_intervals_have_nominal_coverage_and_false_positive_rate(case_count, default_trial_count):
    rng = np.random.default_rng(0)
    actions = load_cholec_actions()
    metric_by_level = {"triplet": "ap_ivt", "step": "step_accuracy"}
    trials = {metric: [] for metric in metric_by_level.values()}
    for _ in range(int(os.environ.get("LLS48_TEST_TRIALS", default_trial_count))):
        simulation = Simulation(rng, actions, case_count)
        evaluators = [
            Evaluator(simulation.predict(metric_by_level), simulation.dataset) for _ in range(2)
        ]
        for level, metric in metric_by_level.items():
            bootstrap = simulation.create_bootstrap(level, resample_count=200)
            first, second = (
                bootstrap.compute_scores(evaluator, [metric])[metric] for evaluator in evaluators
            )
            score_interval = bootstrap.compute_interval(first)
            difference_interval = bootstrap.compute_interval(first - second, lower_limit=-1)
            trials[metric].append([(first[0], second[0]), score_interval, difference_interval])

    for metric, rows in trials.items():
        scores, score_intervals, difference_intervals = np.swapaxes(rows, 0, 1)
        lower_bounds, upper_bounds = score_intervals.T
        coverage = np.mean((lower_bounds <= scores.mean()) & (scores.mean() <= upper_bounds))
        false_positive_rate = np.mean(difference_intervals.prod(axis=1) > 0)
        print(
            f"{metric}, {case_count} cases: coverage {coverage:.1%}, "
            f"false positive rate {false_positive_rate:.1%}"
        )
        assert 0.90 <= coverage <= 0.98, metric
        assert false_positive_rate <= 0.08, metric
