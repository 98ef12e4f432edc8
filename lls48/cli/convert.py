"""The `convert` command."""

__lazy_modules__ = ["lls48.datasets", "lls48.datasets.writer"]

from pathlib import Path
from typing import Annotated

import typer

from lls48.cli import options
from lls48.datasets import open_dataset
from lls48.datasets.writer import convert_dataset
from lls48.utils.text import format_count, format_truncated_list


def convert(
    output_directory: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="The output directory, new or empty.")
    ],
    data_directory: options.Data = None,
    class_names: options.ClassNames = None,
    labels_only: Annotated[
        bool, typer.Option("--labels-only", help="Write the labels without copying the images.")
    ] = False,
    use_parquet: Annotated[
        bool, typer.Option("--parquet", help="Write the frame table as Parquet instead of CSV.")
    ] = False,
) -> None:
    """Convert a dataset to the plain layout."""
    dataset = open_dataset(data_directory, class_names)
    edited_paths = convert_dataset(
        dataset, output_directory, images=not labels_only, table="parquet" if use_parquet else "csv"
    )
    print(f"Wrote {format_count(len(dataset), 'frame')} to {output_directory}")
    if edited_paths:
        print(
            f"The copy includes the edits to {format_truncated_list(edited_paths)}, whose checksum "
            "differs from the source's manifest."
        )
