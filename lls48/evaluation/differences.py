"""The paired differences of several scored files at one level."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from lls48.data.dataset import Dataset
from lls48.evaluation.bootstrap import Bootstrap
from lls48.evaluation.evaluator import Evaluator
from lls48.metrics.aggregation import average_per_class, nan_to_none
from lls48.metrics.types import FloatArray
from lls48.schema import LevelName
from lls48.schema.comparison import ClassChange, Difference, Estimate, LevelComparison

MAX_CLASS_CHANGES = 5
"""The number of largest gains, and of largest losses, that a difference lists."""


@dataclass(frozen=True)
class _ClassScores:
    values: FloatArray
    """Each triplet's AP, or each other class's Jaccard index."""
    support: FloatArray


def compare_level(evaluators: Mapping[str, Evaluator], bootstrap: Bootstrap) -> LevelComparison:
    """Compare each of `evaluators` with each earlier one, on the resamples of `bootstrap`."""
    dataset = next(iter(evaluators.values())).dataset
    scores = {name: bootstrap.compute_scores(evaluator) for name, evaluator in evaluators.items()}
    class_scores = {
        name: _compute_class_scores(evaluator, bootstrap) for name, evaluator in evaluators.items()
    }
    differences = []
    for baseline, candidate in combinations(evaluators, 2):
        changes = _list_class_changes(
            dataset, bootstrap.level, class_scores[baseline], class_scores[candidate]
        )
        gains = [change for change in reversed(changes) if change.other > change.baseline]
        losses = [change for change in changes if change.other < change.baseline]
        differences.append(
            Difference(
                baseline=baseline,
                other=candidate,
                metrics={
                    metric: _estimate_difference(values - scores[baseline][metric], bootstrap)
                    for metric, values in scores[candidate].items()
                },
                gained=tuple(gains[:MAX_CLASS_CHANGES]),
                lost=tuple(losses[:MAX_CLASS_CHANGES]),
            )
        )
    return LevelComparison(
        folds=tuple(bootstrap.cases_by_fold),
        cases=bootstrap.case_count,
        within_folds=bootstrap.is_stratified,
        scores={
            name: {metric: _estimate_score(values, bootstrap) for metric, values in metrics.items()}
            for name, metrics in scores.items()
        },
        differences=tuple(differences),
    )


def _estimate_score(scores: FloatArray, bootstrap: Bootstrap) -> Estimate:
    return Estimate(value=nan_to_none(scores[0]), interval=bootstrap.compute_interval(scores))


def _estimate_difference(differences: FloatArray, bootstrap: Bootstrap) -> Estimate:
    return Estimate(
        value=nan_to_none(differences[0]),
        interval=bootstrap.compute_interval(differences, lower_limit=-1),
        p=nan_to_none(bootstrap.compute_p_value(differences)),
    )


def _compute_class_scores(evaluator: Evaluator, bootstrap: Bootstrap) -> _ClassScores:
    fold_values = []
    fold_support = []
    for fold_index in bootstrap.cases_by_fold:
        if bootstrap.level == "triplet":
            triplet_runs = evaluator.triplet_runs[fold_index]
            fold_values.append([run.scores.video_ap["ivt"] for run in triplet_runs])
            fold_support.append(triplet_runs[0].scores.video_support["ivt"].sum(axis=0))
        else:
            runs = evaluator.workflow_runs[bootstrap.level][fold_index]
            fold_values.append([run.scores.counts.compute_ratios()["jaccard"] for run in runs])
            fold_support.append(runs[0].scores.counts.support.sum(axis=0))
    return _ClassScores(average_per_class(fold_values), np.sum(fold_support, axis=0))


def _list_class_changes(
    dataset: Dataset, level: LevelName, baseline: _ClassScores, candidate: _ClassScores
) -> list[ClassChange]:
    """List the non-null classes that occur, from the largest loss to the largest gain."""
    is_listed = baseline.support > 0
    if level == "triplet":
        is_listed &= dataset.actions.non_null_mask
    class_names = dataset.vocabulary.names(level)
    changes = [
        ClassChange(
            name=class_names[class_index],
            support=int(baseline.support[class_index]),
            baseline=baseline.values[class_index],
            other=candidate.values[class_index],
        )
        for class_index in np.flatnonzero(is_listed).tolist()
    ]
    return sorted(changes, key=lambda change: change.other - change.baseline)
