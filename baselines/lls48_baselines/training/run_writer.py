"""Write a run's manifest, predictions and result from its finished stages."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from lls48.data.statistics import infer_sampling
from lls48.errors import InputError
from lls48.evaluation.ensemble import format_fold_run_name
from lls48.evaluation.predictions import Predictions
from lls48.evaluation.results import compute_combined_label_checksum, evaluate, get_library_versions
from lls48.schema import Result
from lls48.utils.files import remove_temporary_files, write_text
from lls48.utils.paths import RUN_MANIFEST_FILE, RUN_PREDICTIONS_FILE
from lls48_baselines.engine.stage_cache import OUTPUT_FILE, StageCache
from lls48_baselines.postprocessing.probabilities import compute_probabilities
from lls48_baselines.recipe import Stage
from lls48_baselines.runs.frame_hashes import encode_hashes
from lls48_baselines.runs.manifest import (
    RESULT_FILE,
    FoldManifest,
    RunManifest,
    TrainingCases,
    write_manifest,
)
from lls48_baselines.training.duplicate_cases import CaseHasher
from lls48_baselines.training.experiment import Experiment, FoldPlan
from lls48_baselines.training.pretrained_encoder import LoadEncoder
from lls48_baselines.training.run_archive import archive_replaced_model, preserve_frame_checksums
from lls48_baselines.training.run_lock import lock_run_files


def write_run_outputs(
    experiment: Experiment, cache: StageCache, hasher: CaseHasher, run_directory: Path
) -> Result | None:
    """Write the run's files for every fold that any process has finished under these settings.

    Returns:
        The scores of those folds, or None if they have no test labels.
    """
    # Finished folds are listed under the lock, so the last process to take it lists them all.
    with lock_run_files(run_directory):
        for file_name in (RUN_PREDICTIONS_FILE, RUN_MANIFEST_FILE, RESULT_FILE):
            remove_temporary_files(run_directory, file_name)
        writer = _RunWriter(experiment, cache, hasher, run_directory)
        return writer.write_files()


def write_result(directory: Path, result: Result) -> None:
    """Write `result.json` atomically."""
    write_text(directory / RESULT_FILE, result.model_dump_json(indent=1))


class _RunWriter:
    def __init__(
        self, experiment: Experiment, cache: StageCache, hasher: CaseHasher, run_directory: Path
    ) -> None:
        self._experiment = experiment
        self._cache = cache
        self._hasher = hasher
        self._directory = run_directory
        self._plans = {
            fold_index: experiment.get_fold_plan(fold_index)
            for fold_index in experiment.select_folds()
            if self._is_finished(fold_index)
        }

    def write_files(self) -> Result | None:
        predictions = self._build_predictions()
        environment = self._cache.read_environment(
            stage for plan in self._plans.values() for stage in plan.predict_stage.model_stages
        )
        hardware = environment.pop("hardware")
        versions = get_library_versions() | environment
        result = None
        if self._experiment.has_test_labels(list(self._plans)):
            result = evaluate(predictions, self._experiment.dataset, self._experiment.split)
            result = result.model_copy(update={"versions": versions})
        manifest = self._build_manifest(predictions, result, hardware, versions)
        manifest = preserve_frame_checksums(self._directory, manifest)
        archive_replaced_model(self._directory, manifest)

        # The result is deleted first and written last, so it always matches the other files.
        (self._directory / RESULT_FILE).unlink(missing_ok=True)
        predictions.write(self._directory / RUN_PREDICTIONS_FILE)
        write_manifest(self._directory, manifest)
        if result:
            write_result(self._directory, result)
        return result

    def _is_finished(self, fold_index: int) -> bool:
        try:
            return self._cache.is_done(self._experiment.get_fold_plan(fold_index).predict_stage)
        except InputError:  # A fold that was not requested may lack its images.
            return False

    def _build_predictions(self) -> Predictions:
        experiment = self._experiment
        target = experiment.target
        frame_ids = []
        run_names = []
        fold_probabilities = []
        for fold_index, plan in self._plans.items():
            frames = plan.predict_stage.frames
            logits = self._cache.load_output(plan.predict_stage)["logits"]
            fold_probabilities.append(
                compute_probabilities(logits, target, frames, experiment.settings.smooth)
            )
            frame_ids += frames.frame_ids
            run_names += [format_fold_run_name(fold_index)] * len(frames)
        probabilities = {
            level: np.concatenate([fold[level] for fold in fold_probabilities])
            for level in target.levels
        }
        # Folds that predict the same test frames are distinguished by run name.
        _, split_definition = experiment.dataset.get_split(experiment.split)
        has_shared_test_set = len(self._plans) > 1 and not split_definition.is_cross_validation
        return Predictions.from_levels(
            frame_ids,
            probabilities,
            runs=run_names if has_shared_test_set else None,
            provenance=experiment.build_provenance(list(self._plans)),
            classes={level_target.level: level_target.class_names for level_target in target.each},
        )

    def _build_manifest(
        self,
        predictions: Predictions,
        result: Result | None,
        hardware: str,
        versions: Mapping[str, str],
    ) -> RunManifest:
        experiment = self._experiment
        dataset = experiment.dataset
        if result:
            label_checksum = result.protocol.label_checksum
        else:
            levels = list(predictions.levels)
            label_checksum = compute_combined_label_checksum(dataset, levels, experiment.split)
        encoder_source = experiment.encoder_source
        frame_hashes = dict(encoder_source.frame_hashes) if encoder_source else {}
        folds = {}
        for fold_index, plan in self._plans.items():
            fold_hashes = dict(map(encode_hashes, self._hasher.hash_training_cases(plan).values()))
            frame_hashes |= fold_hashes
            folds[fold_index] = self._build_fold_manifest(plan, tuple(fold_hashes))
        return RunManifest(
            method=experiment.method.name,
            preset=experiment.preset,
            settings=experiment.settings.to_flat_dict(),
            provenance=predictions.provenance,
            dataset=dataset.name,
            split=experiment.split,
            label_checksum=label_checksum,
            vocabulary=dataset.vocabulary,
            level=experiment.target.level,
            auxiliary_levels=experiment.target.auxiliary_levels,
            sampling=infer_sampling(dataset),
            hardware=hardware,
            versions=dict(versions),
            folds=folds,
            frame_hashes=frame_hashes,
        )

    def _build_fold_manifest(
        self, plan: FoldPlan, frame_hash_keys: tuple[str, ...]
    ) -> FoldManifest:
        train_cases = tuple(plan.train.cases)
        validation_cases = tuple(plan.validation.cases) if plan.validation else ()
        training_cases = [
            TrainingCases(
                dataset=plan.train.name,
                cases=train_cases + validation_cases,
                frame_hash_keys=frame_hash_keys,
            )
        ]
        if isinstance(plan.data.encoder, LoadEncoder):
            training_cases += plan.data.encoder.source.training_cases
        return FoldManifest(
            train_case_names=train_cases,
            validation_case_names=validation_cases,
            training_cases=tuple(training_cases),
            weight_paths={
                stage.name: self._get_output_path(stage)
                for stage in plan.predict_stage.model_stages
            },
            logits_path=self._get_output_path(plan.predict_stage),
        )

    def _get_output_path(self, stage: Stage) -> str:
        path = self._cache.get_stage_directory(stage) / OUTPUT_FILE
        return Path(os.path.relpath(path, self._directory)).as_posix()
