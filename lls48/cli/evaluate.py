"""The `evaluate` command."""

__lazy_modules__ = ["lls48.cli.output", "lls48.outputs"]

from pathlib import Path
from typing import Annotated

import typer

import lls48
from lls48.cli import options
from lls48.cli.output import print_result
from lls48.outputs import REPORT, check_output_file


def evaluate(
    prediction_path: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="A Parquet or CSV prediction file, a run directory, or a directory with a file "
            "for each video.",
        ),
    ],
    data_directory: options.Data = None,
    split: options.Split = None,
    class_names_path: options.ClassNames = None,
    report_path: Annotated[
        Path | None,
        typer.Option(
            "--report", metavar="FILE.html", help="Also write a self-contained HTML report."
        ),
    ] = None,
    show_variants: Annotated[
        bool,
        typer.Option("--variants", help="Also print the metrics under every other aggregation."),
    ] = False,
    relaxed: Annotated[
        list[str] | None,
        typer.Option(
            metavar="legacy|corrected",
            help="Add Cholec80's relaxed-boundary metrics; repeat for both variants.",
        ),
    ] = None,
    add_intervals: Annotated[
        bool,
        typer.Option("--intervals", help="Add 95% confidence intervals, by resampling cases."),
    ] = False,
    renumber: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LEVEL=MAPPING",
            help="Map the file's class numbers to the dataset's: phase=4:6,6:4, step=-1, or "
            "step=none if they are correct. Repeat for several levels.",
        ),
    ] = None,
    fps: options.Fps = None,
    first_frame: options.FirstFrame = None,
    label_fps: options.LabelFps = None,
    as_json: options.Json = False,
) -> None:
    """Score a prediction file against a dataset's labels."""
    if report_path:
        check_output_file(report_path, REPORT)
    result = lls48.evaluate(
        prediction_path,
        lls48.open_dataset(data_directory, class_names_path, label_fps=label_fps),
        split,
        relaxed=relaxed or (),
        intervals=add_intervals,
        fps=fps,
        first_frame=first_frame,
        renumber=renumber or (),
    )
    if report_path:
        lls48.write_report(result, report_path, result.provenance.method or prediction_path.name)
    if as_json:
        print(result.model_dump_json(indent=1))
        return
    print_result(result, show_variants)
    if report_path:
        print(f"Report: {report_path}")
