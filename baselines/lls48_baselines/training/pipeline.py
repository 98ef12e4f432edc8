"""Train a method's pending stages, fold by fold."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from lls48.data.dataset import Dataset
from lls48.schema import Result
from lls48_baselines.engine.runtime import Runtime
from lls48_baselines.engine.stage_cache import StageCache
from lls48_baselines.runs.manifest import STAGES_DIRECTORY
from lls48_baselines.training.duplicate_cases import CaseHasher, check_no_duplicate_test_cases
from lls48_baselines.training.experiment import Experiment, FoldPlan
from lls48_baselines.training.run_lock import join_run
from lls48_baselines.training.run_writer import write_run_outputs


def train(
    method: str,
    dataset: Dataset,
    output_directory: str | Path,
    *,
    preset: str = "paper",
    settings: Mapping[str, object] | None = None,
    folds: Sequence[int] = (),
    split: str | None = None,
    level: str | None = None,
    runtime: Runtime | None = None,
) -> Result | None:
    """Train a method, predict its test frames and score them.

    Repeating a call skips finished stages and resumes an interrupted one. Processes that differ
    only in `folds` may train in the same directory at the same time.

    Args:
        method: The name of a built-in or plug-in method.
        dataset: The frames and labels.
        output_directory: The run directory: missing, empty, or written by an earlier call.
        preset: `paper`, `cpu` or `tiny`.
        settings: Overrides of the preset by dotted key, such as `{"teacher.epochs": 2}`.
        folds: The fold indices to train. The default is every fold that has test frames.
        split: The split's name. The default is cross-validation, or else the first split.
        level: The label level. The default is all levels for a multi-level method, and otherwise
            triplets.
        runtime: The device and process group. The default is created from the environment.

    Returns:
        The scores of all finished folds in the directory, or None if they have no test labels.

    Raises:
        ConfigurationError: If an argument or a setting is invalid.
        DataLeakageError: If a fold would be tested on a recording that it trains on.
        InputError: If the directory is in use or holds other files, or training fails.
    """
    run_directory = Path(output_directory)
    experiment = Experiment.from_preset(method, dataset, preset, settings, split, level)
    fold_indices = experiment.select_folds(folds)
    experiment.check_frame_sizes()
    runtime = runtime or Runtime()
    with join_run(run_directory, runtime, experiment.compute_key):
        return run_experiment(
            experiment,
            fold_indices,
            runtime,
            run_directory=run_directory,
            stages_directory=run_directory / STAGES_DIRECTORY,
        )


def run_experiment(
    experiment: Experiment,
    fold_indices: Sequence[int],
    runtime: Runtime,
    *,
    run_directory: Path,
    stages_directory: Path,
) -> Result | None:
    """Run the folds' pending stages and write the run's files. Call it within `join_run`.

    Args:
        experiment: What to train.
        fold_indices: The folds to train.
        runtime: The device and process group. The experiment's settings decide the precision.
        run_directory: Receives the manifest, the predictions and the result.
        stages_directory: The stage cache, which several runs may share.
    """
    runtime = runtime.with_precision(experiment.settings.precision)
    cache = StageCache(stages_directory, experiment.settings)
    hasher = CaseHasher()
    runtime.log(f"{experiment.method.name}, {experiment.preset} preset, on {runtime}")
    # Every fold is validated before any is trained.
    plans = {index: experiment.get_fold_plan(index) for index in fold_indices}
    runtime.run_on_main_process(lambda: check_no_duplicate_test_cases(plans, hasher))
    for position, (fold_index, plan) in enumerate(plans.items(), 1):
        _train_fold(plan, cache, runtime, f"Fold {fold_index} ({position}/{len(plans)})")
    return runtime.run_on_main_process(
        lambda: write_run_outputs(experiment, cache, hasher, run_directory)
    )


def _train_fold(plan: FoldPlan, cache: StageCache, runtime: Runtime, description: str) -> None:
    predict_stage = plan.predict_stage
    pending_stages = cache.list_pending_stages([*predict_stage.model_stages, predict_stage])
    # All ranks must list the same stages, so none may write before the others have read.
    runtime.wait_for_all_processes()
    if not pending_stages:
        runtime.log(f"{description}: already done")
    for position, stage in enumerate(pending_stages, 1):
        stage_description = f"{description}, {stage.name} ({position}/{len(pending_stages)})"
        cache.run_stage(stage, runtime, stage_description)
