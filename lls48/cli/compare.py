"""The `compare` command."""

__lazy_modules__ = [
    "lls48.cli.output",
    "lls48.metrics.registry",
    "lls48.outputs",
    "lls48.reporting.comparison_tables",
    "lls48.schema.comparison",
]

from pathlib import Path
from typing import Annotated

import typer

import lls48
from lls48.cli import options
from lls48.cli.output import print_table
from lls48.metrics.registry import get_main_metric, get_metric_title
from lls48.outputs import COMPARISON, check_output_file
from lls48.reporting.comparison_tables import (
    build_class_change_table,
    build_metric_table,
    format_comparison,
    format_resampling,
    format_verdict,
    resolve_table_format,
    write_comparison,
)
from lls48.schema.comparison import Comparison


def compare(
    prediction_paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE FILE...", help="Prediction files or run directories, the baseline first."
        ),
    ],
    data_directory: options.Data = None,
    split: options.Split = None,
    class_names_path: options.ClassNames = None,
    resample_count: Annotated[
        int,
        typer.Option(
            "--resamples", metavar="N", help="The number of bootstrap resamples, 100 to 100,000."
        ),
    ] = 10_000,
    seed: Annotated[
        int,
        typer.Option(min=0, max=2**32 - 1, metavar="N", help="The random seed of the resamples."),
    ] = 0,
    table_format: Annotated[
        str | None,
        typer.Option(
            "--format", metavar="markdown|csv|latex", help="Print only one table in this format."
        ),
    ] = None,
    output_path: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help="Also write a .md, .csv or .tex table."),
    ] = None,
    renumber: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[N:]LEVEL=MAPPING",
            help="Map class numbers, as for evaluate. 2:phase=4:6,6:4 applies to the second file "
            "only.",
        ),
    ] = None,
    fps: options.Fps = None,
    first_frame: options.FirstFrame = None,
    label_fps: options.LabelFps = None,
    as_json: options.Json = False,
) -> None:
    """Compare prediction files, with confidence intervals and p-values."""
    if table_format:
        table_format = resolve_table_format(table_format)
    if output_path:
        check_output_file(output_path, COMPARISON)
    comparison = lls48.compare(
        prediction_paths,
        lls48.open_dataset(data_directory, class_names_path, label_fps=label_fps),
        split,
        resamples=resample_count,
        seed=seed,
        fps=fps,
        first_frame=first_frame,
        renumber=renumber or (),
    )
    if output_path:
        write_comparison(comparison, output_path)
    if as_json:
        print(comparison.model_dump_json(indent=1))
    elif table_format:
        print(format_comparison(comparison, table_format), end="")
    else:
        _print_comparison(comparison)


def _print_comparison(comparison: Comparison) -> None:
    for level, level_comparison in comparison.levels.items():
        print(format_resampling(comparison, level))
        for difference in level_comparison.differences:
            main_metric = get_main_metric(level, difference.metrics)
            header, *rows = build_metric_table(level_comparison, difference)
            print_table(header, rows, bold_rows=[get_metric_title(main_metric)])
            print(format_verdict(difference, main_metric))
            header, *rows = build_class_change_table(level, difference)
            if rows:
                print_table(header, rows)
    print("Intervals cover the choice of procedures, not of seeds.", *comparison.notes, sep="\n")
