"""Estimate how much a score would change with other cases.

This is the half-sample bootstrap: a resample is a random half of the cases. Drawing with
replacement understates AP's standard error by a fifth when most classes occur in only a few videos.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lls48.data.dataset import Dataset
from lls48.errors import ConfigurationError
from lls48.evaluation.alignment import FoldAlignment
from lls48.evaluation.evaluator import Evaluator
from lls48.metrics.aggregation import average_over_runs_and_folds
from lls48.metrics.resampling import compute_resampled_class_wise_mean, compute_resampled_map
from lls48.metrics.significance import compute_critical_t, compute_p_value, compute_standard_error
from lls48.metrics.triplet import select_ap_classes
from lls48.metrics.types import FloatArray, IndexArray
from lls48.schema import LevelName

DEFAULT_RESAMPLE_COUNT = 10_000
MIN_RESAMPLE_COUNT = 100
MAX_RESAMPLE_COUNT = 100_000
MIN_CASES_PER_STRATUM = 3

ResampleScorer = Callable[[FloatArray], FloatArray]
"""Maps one fold's `[resample_count, case_count]` weights to a score for each resample."""


class Bootstrap:
    """Resamples of the cases that are scored at one level.

    The same arguments draw the same resamples on any machine, so scores can be paired.

    Attributes:
        cases_by_fold: The case indices of each fold that has labeled frames.
        is_stratified: Whether cases are drawn within folds, which needs three cases in each.
        case_weights: A `[1 + resample_count, len(dataset.cases)]` array that is 1 for each case in
            a resample. Row 0 is the full sample.
        standard_error_scale: Corrects for halves of unequal size. NaN if there is only one case.

    Raises:
        ConfigurationError: If `resample_count` is out of range.
    """

    def __init__(
        self,
        dataset: Dataset,
        split: str,
        level: LevelName,
        fold_indices: Sequence[int],
        *,
        resample_count: int = DEFAULT_RESAMPLE_COUNT,
        seed: int = 0,
    ) -> None:
        if not MIN_RESAMPLE_COUNT <= resample_count <= MAX_RESAMPLE_COUNT:
            raise ConfigurationError(
                f"resamples={resample_count} must be from {MIN_RESAMPLE_COUNT} to "
                f"{MAX_RESAMPLE_COUNT:,}."
            )
        self.level = level
        self._frame_cases = dataset.get_group_start_mask("case").cumsum() - 1
        frame_folds = np.where(dataset.labelled(level), dataset.get_test_fold_indices(split), -1)
        self.cases_by_fold = {
            fold_index: cases
            for fold_index in fold_indices
            if len(cases := np.unique(self._frame_cases[frame_folds == fold_index]))
        }
        strata = list(self.cases_by_fold.values())
        self.is_stratified = min(map(len, strata)) >= MIN_CASES_PER_STRATUM
        if not self.is_stratified:
            strata = [np.concatenate(strata)]
        self.case_count = sum(map(len, strata))
        self.degrees_of_freedom = self.case_count - len(strata)

        self.case_weights = np.zeros((1 + resample_count, len(dataset.cases)))
        rng = np.random.RandomState(seed)  # Unlike a Generator's, its stream never changes.
        for cases in strata:
            permutations = rng.rand(resample_count, len(cases)).argsort(axis=1)
            self.case_weights[0, cases] = 1
            self.case_weights[1:, cases] = permutations < len(cases) / 2
        self.standard_error_scale = np.nan
        if self.degrees_of_freedom:
            sample_size = self.case_weights[1].sum()
            excluded_count = self.case_count - sample_size
            self.standard_error_scale = float(np.sqrt(sample_size / excluded_count))

    def compute_scores(
        self, evaluator: Evaluator, metric_names: Sequence[str] = ()
    ) -> dict[str, FloatArray]:
        """Compute `metric_names`, by default every metric that supports resampling.

        Returns:
            For each metric, the score of each row of `case_weights`: the full sample's comes first.
        """
        create_scorers = (
            self._create_triplet_scorers
            if self.level == "triplet"
            else self._create_workflow_scorers
        )
        folds = [
            (create_scorers(evaluator, fold_index), self.case_weights[:, cases])
            for fold_index, cases in self.cases_by_fold.items()
        ]
        first_fold_runs, _ = folds[0]
        return {
            name: average_over_runs_and_folds(
                [scorers[name](weights) for scorers in runs] for runs, weights in folds
            )
            for name in metric_names or first_fold_runs[0]
        }

    def compute_interval(
        self, scores: FloatArray, *, lower_limit: float = 0
    ) -> tuple[float, float] | None:
        """Compute the confidence interval of one array of `compute_scores`, or None if undefined.

        It uses Student's t, since percentile intervals are too narrow for so few cases.
        """
        standard_error = self._compute_standard_error(scores)
        if not np.isfinite(scores[0] + standard_error):
            return None
        half_width = compute_critical_t(self.degrees_of_freedom) * standard_error
        lower_bound = max(lower_limit, float(scores[0] - half_width))
        upper_bound = min(1, float(scores[0] + half_width))
        return lower_bound, upper_bound

    def compute_p_value(self, differences: FloatArray) -> float:
        """Test whether the difference of two arrays of `compute_scores` is zero."""
        standard_error = self._compute_standard_error(differences)
        return compute_p_value(differences[0], standard_error, self.degrees_of_freedom)

    def _compute_standard_error(self, scores: FloatArray) -> float:
        return compute_standard_error(scores[1:], self.standard_error_scale)

    def _create_triplet_scorers(
        self, evaluator: Evaluator, fold_index: int
    ) -> list[dict[str, ResampleScorer]]:
        actions = evaluator.dataset.actions
        return [
            self._create_mean_scorers(
                run.alignment, select_ap_classes(run.scores.video_ap, actions)
            )
            for run in evaluator.triplet_runs[fold_index]
        ]

    def _create_workflow_scorers(
        self, evaluator: Evaluator, fold_index: int
    ) -> list[dict[str, ResampleScorer]]:
        run_scorers = []
        for run in evaluator.workflow_runs[self.level][fold_index]:
            scorers: dict[str, ResampleScorer] = {}
            if "map" in run.scores.metrics:
                y_score = evaluator.predictions.levels[self.level][run.alignment.row_indices]
                case_indices = self._get_case_indices(run.alignment)
                scorers["map"] = partial(
                    compute_resampled_map, run.scores.y_true, y_score, case_indices
                )
            video_values = {"accuracy": run.scores.video_accuracy[:, None]}
            video_values |= run.scores.counts.compute_ratios()
            scorers |= self._create_mean_scorers(run.alignment, video_values)
            run_scorers.append({f"{self.level}_{name}": scorer for name, scorer in scorers.items()})
        return run_scorers

    def _create_mean_scorers(
        self, alignment: FoldAlignment, video_values: dict[str, FloatArray]
    ) -> dict[str, ResampleScorer]:
        case_indices = self._get_case_indices(alignment)[alignment.layout.video_start_mask]
        return {
            name: partial(compute_resampled_class_wise_mean, values, case_indices)
            for name, values in video_values.items()
        }

    def _get_case_indices(self, alignment: FoldAlignment) -> IndexArray:
        """Return each frame's index into its fold's cases."""
        fold_cases = self.cases_by_fold[alignment.fold_index]
        return np.asarray(fold_cases.searchsorted(self._frame_cases[alignment.frame_indices]))
