"""Train every row of a table, with one stage cache for all rows."""

__lazy_modules__ = [
    "lls48_baselines.reproduction.tail_figure",
    "lls48_baselines.training.pipeline",
    "lls48_baselines.training.run_writer",
]

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from lls48.data.dataset import Dataset
from lls48.datasets.catalog import CHOLECT45_FOLDS_SPLIT
from lls48.datasets.parsing.phase_files import has_cholec_phases
from lls48.errors import ConfigurationError, InputError
from lls48.evaluation.ensemble import (
    average_predictions,
    concatenate_seed_runs,
    format_fold_run_name,
)
from lls48.evaluation.prediction_readers import read_predictions
from lls48.evaluation.predictions import Predictions
from lls48.evaluation.results import evaluate
from lls48.schema import Result
from lls48.utils.paths import RUN_PREDICTIONS_FILE
from lls48_baselines.config import Preset, parse_preset
from lls48_baselines.engine.runtime import Runtime
from lls48_baselines.methods.registry import get_method
from lls48_baselines.reproduction.comparison import TableComparison
from lls48_baselines.reproduction.tables import (
    TAIL_FIGURE_ROWS,
    RowSpec,
    TableSpec,
    build_table_spec,
)
from lls48_baselines.reproduction.tail_figure import draw_tail_figure
from lls48_baselines.runs.manifest import STAGES_DIRECTORY, read_manifest
from lls48_baselines.training.experiment import Experiment
from lls48_baselines.training.pipeline import run_experiment
from lls48_baselines.training.run_lock import join_run
from lls48_baselines.training.run_writer import write_result

TAIL_FIGURE_FILE = "figure-3.png"


def reproduce_table(
    table_name: str,
    dataset: Dataset,
    output_directory: Path,
    *,
    preset: str = "paper",
    settings: Mapping[str, object] | None = None,
    folds: Sequence[int] = (),
    split: str | None = None,
    dry_run: bool = False,
    runtime: Runtime | None = None,
) -> TableComparison:
    """Train and score every row of a published table. Repeating a call resumes it.

    Args:
        table_name: One of `TABLE_NAMES`.
        dataset: The frames and labels.
        output_directory: Receives one run for each row and seed. All tables in it share stages.
        preset: `paper`, `cpu` or `tiny`.
        settings: Overrides by dotted key, each applied to the rows whose method has that key.
        folds: The fold indices to train. The default is every fold that has test frames.
        split: The split's name. The default is the table's, or else the dataset's.
        dry_run: Whether to validate the rows without training them.
        runtime: The device and process group. The default is created from the environment.

    Raises:
        InputError: If any row is invalid, in which case none is trained, or if training fails.
    """
    table = build_table_spec(table_name, dataset)
    runner = TableRunner(
        table=table,
        dataset=dataset,
        output_directory=output_directory,
        preset=parse_preset(preset),
        overrides=settings or {},
        split=split or table.default_split,
        requested_folds=folds,
    )
    runner.check_rows()
    if dry_run:
        return TableComparison(table=table)
    runtime = runtime or Runtime()
    with join_run(output_directory, runtime):
        results = runner.train_rows(runtime)
        figure_path = None
        if runtime.is_main_process:
            results |= runner.score_combined_rows()
            figure_path = runner.draw_figure(results)
    return TableComparison(table=table, results=results, figure_path=figure_path)


@dataclass(frozen=True, kw_only=True)
class TableRunner:
    """The steps of `reproduce_table`, with its resolved arguments."""

    table: TableSpec
    dataset: Dataset
    output_directory: Path
    preset: Preset
    overrides: Mapping[str, object]
    split: str | None = None
    requested_folds: Sequence[int] = ()

    def get_row_directory(self, title: str, seed: int | None = None) -> Path:
        """Return a row's directory or, if it has several seeds, the run directory of `seed`."""
        spelled_out = re.sub(r"(?<=\w)\+", "-plus", title.lower())
        slug = re.sub(r"[^a-z0-9.]+", "-", spelled_out).strip("-")
        directory = self.output_directory / f"table-{self.table.name.lower()}" / slug
        has_seed_directories = self.table.seed_count > 1 and seed is not None
        return directory / f"seed-{seed}" if has_seed_directories else directory

    def check_rows(self) -> None:
        """Raise `InputError`, prefixed with the row's title, if a row would fail to train."""
        for row in self._list_trained_rows():
            try:
                self._check_row(row)
            except InputError as error:
                error.args = (f"Row {row.title}: {error}",)
                raise

    def train_rows(self, runtime: Runtime) -> dict[str, Result]:
        """Train each row with each seed, and return the result of its last seed by its title."""
        results = {}
        rows = self._list_trained_rows()
        for position, row in enumerate(rows, 1):
            runtime.log(f"Row {position} of {len(rows)}: {row.title}")
            for seed in range(self.table.seed_count):
                experiment = self._build_experiment(row, self._resolve_overrides(row, seed))
                result = run_experiment(
                    experiment,
                    experiment.select_folds(self.requested_folds),
                    runtime,
                    run_directory=self.get_row_directory(row.title, seed),
                    stages_directory=self.output_directory / STAGES_DIRECTORY,
                )
                if result:
                    results[row.title] = result
        return results

    def score_combined_rows(self) -> dict[str, Result]:
        """Score the ensemble rows, and the workflow rows over all seeds, with relaxed metrics."""
        results = {}
        for row in self.table.rows:
            if row.ensemble_members:
                results[row.title] = self._score_row(row, self._average_members(row))
            elif row.method and row.level != "triplet":
                results[row.title] = self._score_row(row, self._concatenate_seeds(row))
        return results

    def draw_figure(self, results: Mapping[str, Result]) -> Path | None:
        """Draw the paper's Figure 3 if `results` has its rows, and return its path."""
        if not all(title in results for title in TAIL_FIGURE_ROWS):
            return None
        path = self.output_directory / TAIL_FIGURE_FILE
        series = {f"{title}, {self.preset} preset": results[title] for title in TAIL_FIGURE_ROWS}
        path.unlink(missing_ok=True)  # It is one of the directory's generated files.
        draw_tail_figure(series, self.dataset, path)
        return path

    def _list_trained_rows(self) -> list[RowSpec]:
        return [row for row in self.table.rows if row.method]

    def _check_row(self, row: RowSpec) -> None:
        overrides = self._resolve_overrides(row, seed=0)
        # The table's own encoder has not been trained or downloaded yet.
        if row.encoder_row or (row.released_encoder and "features" not in self.overrides):
            overrides["features"] = None
        experiment = self._build_experiment(row, overrides)
        fold_indices = experiment.select_folds(self.requested_folds)
        if not experiment.has_test_labels(fold_indices):
            raise ConfigurationError(
                f"The test frames of {self.dataset.name} have no {row.level} labels to score."
            )
        # Otherwise the missing encoder decides the image size.
        if experiment.encoder_source or not row.encoder_name:
            experiment.check_frame_sizes()
        if experiment.encoder_source:
            for fold_index in fold_indices:
                experiment.get_fold_plan(fold_index)  # Raises if the encoder saw its test cases.

    def _build_experiment(self, row: RowSpec, overrides: Mapping[str, object]) -> Experiment:
        return Experiment.from_preset(
            row.method or "", self.dataset, self.preset, overrides, self.split, row.level
        )

    def _resolve_overrides(self, row: RowSpec, seed: int) -> dict[str, object]:
        """Combine the row's settings, the user's, and the row's encoder."""
        row_overrides = dict(row.overrides)
        if self.preset == "tiny":  # It downloads nothing, so it keeps its own backbone.
            row_overrides.pop("backbone", None)
        if self.table.seed_count > 1:
            row_overrides["seed"] = seed
        if conflicts := sorted(row_overrides.keys() & self.overrides.keys()):
            raise ConfigurationError(
                f"This table varies the setting {conflicts[0]}, so it cannot be overridden."
            )
        # A key that no row has is passed to every row, which then reports it as unknown.
        table_keys = {key for other in self.table.rows for key in _get_setting_keys(other.method)}
        user_overrides = {
            key: value
            for key, value in self.overrides.items()
            if key in _get_setting_keys(row.method) or key not in table_keys
        }
        overrides = dict(row.paper_overrides) if self.preset == "paper" else {}
        overrides |= row_overrides | user_overrides
        if row.encoder_row:
            overrides["features"] = str(self.get_row_directory(row.encoder_row, seed))
        elif row.released_encoder and "features" not in overrides:
            self._check_can_use_released_encoder(row)
            overrides["features"] = row.released_encoder
        return overrides

    def _check_can_use_released_encoder(self, row: RowSpec) -> None:
        if self.preset == "tiny" or self.split != CHOLECT45_FOLDS_SPLIT:
            raise ConfigurationError(
                f"{self.dataset.name} has no triplets to train an encoder on, so this table "
                f"downloads {row.released_encoder}. That requires Cholec80's split "
                f"{CHOLECT45_FOLDS_SPLIT} and a preset other than tiny. Set `features` to another "
                "encoder.",
                hint="Pass --set features=RUN.",
            )

    def _read_predictions(self, run_directory: Path) -> Predictions:
        return read_predictions(run_directory / RUN_PREDICTIONS_FILE, self.dataset)

    def _average_members(self, row: RowSpec) -> Predictions:
        directories = [self.get_row_directory(title) for title in row.ensemble_members]
        members = [self._read_predictions(directory) for directory in directories]
        if any(member.runs for member in members):
            members = list(map(_add_fold_run_names, members, directories))
        return average_predictions(members)

    def _concatenate_seeds(self, row: RowSpec) -> Predictions:
        seeds = range(self.table.seed_count)
        directories = [self.get_row_directory(row.title, seed) for seed in seeds]
        return concatenate_seed_runs([self._read_predictions(path) for path in directories])

    def _score_row(self, row: RowSpec, predictions: Predictions) -> Result:
        """Evaluate `predictions`, and store both in the row's directory unless that is a run."""
        relaxed = ["legacy"] if row.level == "phase" and has_cholec_phases(self.dataset) else []
        result = evaluate(predictions, self.dataset, self.split, relaxed=relaxed)
        if row.ensemble_members or self.table.seed_count > 1:
            directory = self.get_row_directory(row.title)
            predictions.write(directory / RUN_PREDICTIONS_FILE)
            write_result(directory, result)
        return result


@cache
def _get_setting_keys(method_name: str | None) -> frozenset[str]:
    if method_name is None:
        return frozenset()
    return frozenset(get_method(method_name).preset("tiny", "", {}).to_flat_dict())


def _add_fold_run_names(predictions: Predictions, run_directory: Path) -> Predictions:
    """Name the fold of a single-fold run, so that its rows match those of multi-fold runs."""
    if predictions.runs:
        return predictions
    (fold_index,) = read_manifest(run_directory).folds
    run_names = [format_fold_run_name(fold_index)] * len(predictions.frame_ids)
    return replace(predictions, runs=run_names)
