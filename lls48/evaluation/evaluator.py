"""Validate predictions and score each level, fold and run, before any averaging."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from lls48.data.dataset import Dataset
from lls48.datasets.parsing.conventions import Renumbering
from lls48.datasets.parsing.phase_files import has_cholec_phases
from lls48.errors import ConfigurationError
from lls48.evaluation.alignment import (
    FoldAlignment,
    align_folds,
    find_frame_indices,
    find_omitted_frames,
)
from lls48.evaluation.class_order import check_class_order
from lls48.evaluation.conventions import apply_renumberings, to_string_list
from lls48.evaluation.errors import ClassNumberingError, PredictionMismatchError
from lls48.evaluation.predictions import Predictions
from lls48.metrics.aggregation import MetricValue
from lls48.metrics.classification import DECISION_THRESHOLD, get_predicted_classes
from lls48.metrics.relaxed_boundaries import PHASE_COUNT, RELAXED_VARIANTS, RelaxedVariant
from lls48.metrics.triplet import TripletScores, score_triplets
from lls48.metrics.types import BoolArray, IndexArray
from lls48.metrics.workflow import WorkflowScores, score_multi_label, score_single_label
from lls48.schema import LevelName


@dataclass(frozen=True)
class ScoredRun[Scores]:
    """The scores of one run on one fold."""

    alignment: FoldAlignment
    scores: Scores


type RunsByFold[Scores] = dict[int, list[ScoredRun[Scores]]]
"""The runs of one level by fold index. Every run of a fold covers the same frames."""


class Evaluator:
    """Scores `predictions` on construction, and holds the scores of each fold and run.

    Args:
        predictions: The predictions to score.
        dataset: The labels.
        split: The name of a split. `None` selects that of `predictions`, or else the default.
        relaxed: The relaxed-boundary variants to add.
        renumberings: The stated mapping from the file's class numbers, by level.
        omitted_mask: Frames to exclude, besides the last seconds that the predictions lack.
        should_reject_misnumbering: If false, a misnumbering becomes a note. A rejection depends on
            the labels, so it must not reach someone who may not see them.

    Attributes:
        metrics: The metric values by fold index, run name and metric name.
        triplet_runs: The detailed triplet scores, empty if triplets are not predicted.
        workflow_runs: The detailed scores of each other level.
        alignments: The alignment of each level, fold and run.
        omitted_mask: The frames of `dataset` that are excluded from every score.
        notes: Remarks for the result, such as the levels that were not scored.

    Raises:
        PredictionMismatchError: If the predictions do not match the dataset or the split.
        ClassNumberingError: If their classes are numbered differently from the dataset's.
        ConfigurationError: If `relaxed` is invalid or does not apply.
    """

    def __init__(
        self,
        predictions: Predictions,
        dataset: Dataset,
        split: str | None = None,
        relaxed: str | Sequence[str] = (),
        *,
        renumberings: Mapping[LevelName, Renumbering] | None = None,
        omitted_mask: BoolArray | None = None,
        should_reject_misnumbering: bool = True,
    ) -> None:
        self.dataset = select_scored_dataset(dataset, [predictions])
        self.split_name, self.split = self.dataset.get_split(split or predictions.split)
        self._renumberings = renumberings or {}
        self._should_reject_misnumbering = should_reject_misnumbering
        self.predictions, self._frame_indices = self._prepare_predictions(predictions)
        self.levels = tuple(self.predictions.levels)
        self._relaxed_variants = self._parse_relaxed_variants(relaxed)
        self.omitted_mask = find_omitted_frames(
            self.predictions, self._frame_indices, self.dataset, self.split_name
        )
        if omitted_mask is not None:
            self.omitted_mask |= omitted_mask

        self.notes = list(self.predictions.notes)
        self.alignments: list[FoldAlignment] = []
        self.triplet_runs: RunsByFold[TripletScores] = {}
        self.workflow_runs: dict[LevelName, RunsByFold[WorkflowScores]] = {}
        self.metrics: dict[int, dict[str, dict[str, MetricValue]]] = {}
        for level in self.levels:
            alignments = self._align_level(level)
            self.alignments += alignments
            if level == "triplet":
                self._score_triplets(alignments)
            else:
                self._score_workflow_level(level, alignments)
        self._score_step_task_consistency()
        self.metrics = {
            fold_index: dict(sorted(self.metrics[fold_index].items()))
            for fold_index in sorted(self.metrics)
        }

    def list_fold_indices(self, level: LevelName) -> list[int]:
        """List the folds that were scored at `level`."""
        return list(self.triplet_runs if level == "triplet" else self.workflow_runs[level])

    def _prepare_predictions(self, predictions: Predictions) -> tuple[Predictions, IndexArray]:
        """Return the renumbered levels that can be scored, and the frame of each row."""
        dataset = self.dataset
        if predictions.split and self.split.is_cross_validation:
            raise PredictionMismatchError(
                f"{predictions.source} has `test` in its fold column, so it is for the split "
                f"{predictions.split} and not for {self.split_name}.",
                hint="Check --split.",
            )
        predictions = _select_levels(
            predictions, dataset.vocabulary.levels, lambda level: f"{dataset.name} has no {level}s"
        )
        predictions = apply_renumberings(predictions, dataset, self._renumberings)
        predictions.check_vocabulary(dataset)
        frame_indices = find_frame_indices(predictions, dataset)
        is_test_row = dataset.get_test_fold_indices(self.split_name)[frame_indices] >= 0
        test_frames = frame_indices[is_test_row]
        labeled_levels = [
            level for level in predictions.levels if dataset.labelled(level)[test_frames].any()
        ]
        predictions = _select_levels(
            predictions,
            labeled_levels,
            lambda level: f"these test frames have no labelled {level}s",
        )
        return predictions, frame_indices

    def _parse_relaxed_variants(self, relaxed: str | Sequence[str]) -> list[RelaxedVariant]:
        variants = [name.lower() for name in to_string_list(relaxed)]
        for variant in variants:
            if variant not in RELAXED_VARIANTS:
                raise ConfigurationError(
                    f"relaxed={variant!r} must be {' or '.join(RELAXED_VARIANTS)}."
                )
        if variants and not ("phase" in self.levels and has_cholec_phases(self.dataset)):
            raise ConfigurationError(
                f"relaxed={variants[0]!r} is defined only for the {PHASE_COUNT} phases of "
                f"Cholec80, so it does not apply to {' and '.join(self.levels)} predictions on "
                f"{self.dataset.name}."
            )
        return cast(list[RelaxedVariant], variants)

    def _align_level(self, level: LevelName) -> list[FoldAlignment]:
        alignments = align_folds(
            self.predictions,
            self._frame_indices,
            self.dataset,
            split=self.split_name,
            level=level,
            omitted_mask=self.omitted_mask,
        )
        try:
            self.notes += check_class_order(
                self.predictions, self.dataset, level, alignments, self._renumberings.get(level)
            )
        except ClassNumberingError as error:
            if self._should_reject_misnumbering:
                raise
            self.notes.append(str(error))
        return alignments

    def _record_metrics(self, alignment: FoldAlignment, metrics: dict[str, MetricValue]) -> None:
        fold_metrics = self.metrics.setdefault(alignment.fold_index, {})
        fold_metrics.setdefault(alignment.run_name, {}).update(metrics)

    def _has_probabilities(self, level: LevelName) -> bool:
        scores = self.predictions.levels[level]
        return bool(scores.min() >= 0 and scores.max() <= 1)

    def _score_triplets(self, alignments: list[FoldAlignment]) -> None:
        labels = self.dataset.labels() == 1
        is_probability = self._has_probabilities("triplet")
        if not is_probability:
            self.notes.append(
                "Scores lie outside 0 to 1, so they are used as ranks only: segmental F1, which "
                "needs a threshold, is left out."
            )
        for alignment in alignments:
            scores = score_triplets(
                np.ascontiguousarray(labels[alignment.frame_indices].T),
                self.predictions.levels["triplet"].T.take(alignment.row_indices, axis=1),
                self.dataset.actions,
                alignment.layout,
                is_probability=is_probability,
            )
            fold_runs = self.triplet_runs.setdefault(alignment.fold_index, [])
            fold_runs.append(ScoredRun(alignment, scores))
            self._record_metrics(alignment, scores.metrics)

    def _score_workflow_level(self, level: LevelName, alignments: list[FoldAlignment]) -> None:
        labels = self.dataset.labels(level)
        num_classes = len(self.dataset.vocabulary.names(level))
        is_multi_label = self.dataset.vocabulary.is_multi_label(level)
        relaxed_variants = self._relaxed_variants if level == "phase" else []
        threshold = DECISION_THRESHOLD
        if is_multi_label and not self._has_probabilities(level):
            threshold = 0
            self.notes.append(f"The {level} scores lie outside 0 to 1, and are taken as logits.")
        runs_by_fold = self.workflow_runs.setdefault(level, {})
        for alignment in alignments:
            y_true = labels[alignment.frame_indices]
            values = self.predictions.levels[level][alignment.row_indices]
            if is_multi_label:
                scores = score_multi_label(y_true == 1, values, alignment.layout, threshold)
            else:
                y_pred = get_predicted_classes(values)
                scores = score_single_label(
                    y_true, y_pred, num_classes, alignment.layout, relaxed_variants
                )
            runs_by_fold.setdefault(alignment.fold_index, []).append(ScoredRun(alignment, scores))
            self._record_metrics(
                alignment, {f"{level}_{name}": value for name, value in scores.metrics.items()}
            )

    def _score_step_task_consistency(self) -> None:
        """Score the fraction of frames whose predicted step and task co-occur in some label."""
        vocabulary = self.dataset.vocabulary
        if "step" not in self.levels or "task" not in self.levels:
            return
        if vocabulary.is_multi_label("step") or vocabulary.is_multi_label("task"):
            return
        task_count = len(vocabulary.names("task"))
        true_steps = self.dataset.labels("step")
        true_tasks = self.dataset.labels("task")
        true_pairs = (true_steps * task_count + true_tasks)[(true_steps >= 0) & (true_tasks >= 0)]
        predicted_steps = get_predicted_classes(self.predictions.levels["step"])
        predicted_tasks = get_predicted_classes(self.predictions.levels["task"])
        is_consistent = np.isin(predicted_steps * task_count + predicted_tasks, true_pairs)
        for runs in self.workflow_runs["step"].values():
            for run in runs:
                consistency = MetricValue(is_consistent[run.alignment.row_indices].mean())
                self._record_metrics(run.alignment, {"step_task_consistency": consistency})


def select_scored_dataset(dataset: Dataset, all_predictions: Sequence[Predictions]) -> Dataset:
    """Return `dataset`, with its frames that have no image if all predictions include some."""
    if dataset.unfiltered_dataset is None:
        return dataset
    unfiltered_dataset = dataset.restore_all_labels()
    lacks_image = unfiltered_dataset.table["image"].is_null().to_numpy()
    should_restore = all(
        lacks_image[find_frame_indices(predictions, unfiltered_dataset)].any()
        for predictions in all_predictions
    )
    return unfiltered_dataset if should_restore else dataset


def _select_levels(
    predictions: Predictions, levels: Sequence[LevelName], describe_removal: Callable[[str], str]
) -> Predictions:
    """Remove all but `levels`. If none would remain, a later check reports the cause instead."""
    removed_levels = [level for level in predictions.levels if level not in levels]
    if len(removed_levels) in (0, len(predictions.levels)):
        return predictions
    notes = [f"Not scored: {describe_removal(level)}." for level in removed_levels]
    cleared_fields: dict[str, Any] = dict.fromkeys(removed_levels)
    return replace(predictions, notes=(*predictions.notes, *notes), **cleared_fields)
