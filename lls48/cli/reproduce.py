"""`lls48 reproduce`."""

__lazy_modules__ = [
    "lls48.cli.output",
    "lls48.datasets",
    "lls48.metrics.registry",
    "lls48.reporting.formatting",
    "lls48.utils.paths",
    "lls48_baselines.config",
    "lls48_baselines.engine.runtime",
    "lls48_baselines.reproduction.comparison",
    "lls48_baselines.reproduction.runner",
    "lls48_baselines.reproduction.tables",
]

import json
from pathlib import Path
from typing import Annotated

import typer

from lls48.cli import options
from lls48.cli.extras import require_extra
from lls48.cli.output import print_table
from lls48.datasets import open_dataset
from lls48.metrics.registry import get_metric_title
from lls48.reporting.formatting import format_mean_and_std, format_scope
from lls48.utils.paths import get_data_directory
from lls48_baselines.config import parse_overrides
from lls48_baselines.engine.runtime import Runtime, configure_process
from lls48_baselines.reproduction.comparison import TableComparison, is_from_description
from lls48_baselines.reproduction.runner import reproduce_table
from lls48_baselines.reproduction.tables import RowSpec, build_table_spec

DEFAULT_OUTPUT_DIRECTORY = Path("runs/reproduce")


def reproduce(
    table: Annotated[
        str, typer.Argument(help="Table I to VI of the CurConMix+ paper, or `architectures`.")
    ],
    output_directory: Annotated[
        Path,
        typer.Option(
            "--out", metavar="DIR", help="The output directory. All tables in it share stages."
        ),
    ] = DEFAULT_OUTPUT_DIRECTORY,
    data_directory: options.Data = None,
    split: options.Split = None,
    preset: options.Preset = "paper",
    folds: options.Folds = None,
    assignments: options.Overrides = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Validate and list the runs without training.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Train every row of one of the papers' tables; rerun to resume."""
    require_extra("baselines")
    runtime = None
    has_options = bool(data_directory or split or folds or assignments or preset != "paper")
    if dry_run and not has_options and not get_data_directory().exists():
        comparison = TableComparison(table=build_table_spec(table, None))
    else:
        dataset = open_dataset(data_directory)
        if not dry_run:
            configure_process()
            runtime = Runtime()
        comparison = reproduce_table(
            table,
            dataset,
            output_directory,
            preset=preset,
            settings=parse_overrides(assignments or []),
            folds=folds or (),
            split=split,
            dry_run=dry_run,
            runtime=runtime,
        )
    if runtime:
        runtime.destroy_process_group()
        if not runtime.is_main_process:
            return
    if as_json:
        print(json.dumps(comparison.to_json_object(), indent=1))
        return
    _print_comparison(comparison, result_column="Run" if dry_run else "Ours")
    if not dry_run:
        print(
            f"Ours use the {preset} preset and never select an epoch on a test fold. "
            f"Runs: {output_directory}"
        )


def _print_comparison(comparison: TableComparison, result_column: str) -> None:
    table = comparison.table
    seeds = f", {table.seed_count} seeds of each" if table.seed_count > 1 else ""
    print(f"Table {table.name}: {table.title}{seeds}; scores in percent")
    lines = [line for row in table.rows for line in _format_row(comparison, row)]
    print_table(["Row", "Metric", result_column, "Quoted"], lines, text_column_count=3)
    notes = []
    for result in comparison.results.values():
        notes += [f"Ours: {format_scope(result)}.", *result.notes]
    for published in table.published_tables:
        notes.append(f"Quoted for {published.dataset}. {published.caveat}")
    for published in table.published_tables:
        notes += [f"  {title}: {protocol}." for title, protocol in published.protocols.items()]
    print(*dict.fromkeys(notes), sep="\n")
    if comparison.figure_path:
        print(f"Minority classes: {comparison.figure_path}")


def _format_row(comparison: TableComparison, row: RowSpec) -> list[list[str]]:
    """Return one line of cells for each metric. Without a result, the first describes the run."""
    result = comparison.results.get(row.title)
    title = row.title
    if is_from_description(row):
        title += " (ours is built from a description)"
    if result and result.provenance.causal is False:
        title += " (not causal)"
    lines: list[list[str]] = []
    for metric_name, published_score in comparison.select_metrics(row).items():
        is_first_line = not lines
        if result:
            metric = result.metrics.get(metric_name)
            our_cell = format_mean_and_std(metric) if metric else ""
        else:
            our_cell = _describe_run(row) if is_first_line else ""
        title_cell = title if is_first_line else ""
        lines.append([title_cell, get_metric_title(metric_name), our_cell, published_score])
    return lines


def _describe_run(row: RowSpec) -> str:
    if row.ensemble_members:
        return f"mean of {', '.join(row.ensemble_members)}"
    if not row.method:
        return "quoted only"
    arguments = [row.method]
    if row.level != "triplet":
        arguments.append(f"--level {row.level}")
    arguments += [f"--set {key}={value}" for key, value in row.overrides.items()]
    command = " ".join(arguments)
    return f"{command}, on {row.encoder_name}" if row.encoder_name else command
