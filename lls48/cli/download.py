"""The `download` command."""

__lazy_modules__ = ["lls48.download.plan"]

from typing import Annotated

import typer

from lls48.cli import options
from lls48.download.plan import plan_download
from lls48.utils.text import format_count


def download(
    asset: Annotated[
        str,
        typer.Argument(
            help="lls48 for the dataset, or released weights such as lls48-curconmix-plus-b224."
        ),
    ] = "lls48",
    data_directory: options.Data = None,
    labels_only: Annotated[
        bool,
        typer.Option("--labels-only", help="Download only the labels (10 MB), for evaluation."),
    ] = False,
    compact: Annotated[
        bool, typer.Option("--compact", help="Store resized frames instead of 26 GB of PNG files.")
    ] = False,
    sizes: options.Sizes = None,
    resize_filter: options.Filter = "bilinear",
    source: options.Source = None,
    checksums: options.Checksums = None,
) -> None:
    """Download LLS48 or released weights; repeat to resume or repair."""
    plan = plan_download(
        asset,
        data_directory,
        labels_only=labels_only,
        compact=compact,
        sizes=sizes,
        resize_filter=resize_filter,
        source=source,
        checksums=checksums,
    )
    print(f"License: {plan.license}.", flush=True)
    installed_count = plan.execute()
    status = "Already up to date"
    if installed_count:
        status = f"Installed {format_count(installed_count, 'file')}"
    description = f"{plan.asset} (labels only)" if labels_only else plan.asset
    print(f"{status}: {description} is ready in {plan.output_directory}")
