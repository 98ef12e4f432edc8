"""`lls48 train`."""

__lazy_modules__ = [
    "lls48.cli.output",
    "lls48.datasets",
    "lls48.utils.paths",
    "lls48_baselines.config",
    "lls48_baselines.engine.runtime",
    "lls48_baselines.training.experiment",
    "lls48_baselines.training.pipeline",
]

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from lls48.cli import options
from lls48.cli.extras import require_extra
from lls48.cli.output import print_result
from lls48.datasets import open_dataset
from lls48.errors import ConfigurationError
from lls48.utils.paths import RUN_PREDICTIONS_FILE
from lls48_baselines.config import MethodSettings, format_setting_value, parse_overrides
from lls48_baselines.engine.runtime import Runtime, configure_process
from lls48_baselines.training.experiment import Experiment
from lls48_baselines.training.pipeline import train as train_method


def train(
    method: Annotated[str, typer.Argument(help="A method that `lls48 methods` lists.")],
    run_directory: Annotated[
        Path | None,
        typer.Option(
            "--out", metavar="RUN", help="The run directory. Required, except with --dry-run."
        ),
    ] = None,
    data_directory: options.Data = None,
    split: options.Split = None,
    preset: options.Preset = "paper",
    folds: options.Folds = None,
    levels: Annotated[
        list[str] | None,
        typer.Option(
            "--level",
            metavar="triplet|phase|step|task",
            help="The label level to predict. Default: triplet; for joint, all levels.",
        ),
    ] = None,
    assignments: options.Overrides = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Validate and print the hyperparameters without training."),
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Train a method and score it; rerun to resume."""
    if len(set(levels or ())) > 1:
        raise ConfigurationError("Give one --level. Without it, `joint` trains every level.")
    if not (run_directory or dry_run):
        raise ConfigurationError("Give the run directory with --out.")
    require_extra("baselines")
    level = levels[0] if levels else None
    dataset = open_dataset(data_directory)
    overrides = parse_overrides(assignments or [])
    if dry_run or run_directory is None:
        experiment = Experiment.from_preset(method, dataset, preset, overrides, split, level)
        _print_settings(experiment.settings, as_json=as_json)
        return

    configure_process()
    runtime = Runtime()
    result = train_method(
        method,
        dataset,
        run_directory,
        preset=preset,
        settings=overrides,
        folds=folds or (),
        split=split,
        level=level,
        runtime=runtime,
    )
    runtime.destroy_process_group()
    if not runtime.is_main_process:
        return
    if as_json:
        print(result.model_dump_json(indent=1) if result else "null")
        return
    if result:
        print_result(result)
        print(f"Checkpoint: {result.provenance.selection_rule}.")
    else:
        print("Not scored: the test frames have no labels.")
    print(f"Predictions: {run_directory / RUN_PREDICTIONS_FILE}")


def _print_settings(settings: MethodSettings, *, as_json: bool) -> None:
    """Print `KEY=VALUE` lines, which on a terminal end in the setting's description."""
    values = settings.to_flat_dict()
    if as_json:
        print(json.dumps(values, indent=1))
        return
    assignments = {key: f"{key}={format_setting_value(value)}" for key, value in values.items()}
    descriptions = settings.get_descriptions() if sys.stdout.isatty() else {}
    width = max(map(len, assignments.values()))
    for key, assignment in assignments.items():
        first_sentence, _, _ = descriptions.get(key, "").partition(". ")
        comment = first_sentence.removesuffix(".")
        print(f"{assignment:{width}}  # {comment}" if comment else assignment)
