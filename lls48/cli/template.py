"""The `template` command."""

__lazy_modules__ = [
    "lls48.datasets",
    "lls48.evaluation.template",
    "lls48.outputs",
    "lls48.utils.text",
]

from pathlib import Path
from typing import Annotated

import typer

from lls48.cli import options
from lls48.datasets import open_dataset
from lls48.evaluation.template import write_template
from lls48.outputs import TEMPLATE, check_output_file
from lls48.utils.text import format_count


def template(
    output_path: Annotated[
        Path, typer.Option("--out", metavar="FILE", help="The .csv or .parquet file to write.")
    ],
    data_directory: options.Data = None,
    split: options.Split = None,
    fold_index: Annotated[
        int | None,
        typer.Option("--fold", metavar="K", help="List only this fold, counted from 0."),
    ] = None,
    levels: Annotated[
        list[str] | None,
        typer.Option(
            "--level",
            metavar="LEVEL",
            help="A label level to predict; repeat for several. Default: the finest level.",
        ),
    ] = None,
) -> None:
    """Write an empty prediction file with a row for each test frame."""
    check_output_file(output_path, TEMPLATE)
    dataset = open_dataset(data_directory)
    row_count = write_template(dataset, output_path, split, fold_index, levels or ())
    print(
        f"Wrote {format_count(row_count, 'row')} to {output_path}. Fill in every cell, then run "
        "`lls48 evaluate`."
    )
