"""`lls48 demo`."""

__lazy_modules__ = [
    "lls48.cli.output",
    "lls48.demo.pipeline",
    "lls48.reporting.formatting",
    "lls48_baselines.engine.runtime",
]

import os
from pathlib import Path
from typing import Annotated

import typer

from lls48.cli.extras import format_requirement, has_extra
from lls48.cli.output import print_result
from lls48.demo.pipeline import DemoOutputs, check_demo_directory, run_demo
from lls48.reporting.formatting import format_percent
from lls48_baselines.engine.runtime import configure_process


def demo(
    output_directory: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="The output directory.")
    ] = Path("lls48-demo"),
) -> None:
    """Run the whole pipeline on synthetic data, offline, on a CPU."""
    check_demo_directory(output_directory)  # Before PyTorch is imported, which takes seconds.
    can_train = has_extra("baselines")
    if can_train:
        os.environ["ACCELERATE_USE_CPU"] = "1"
        configure_process()
    else:
        print(f"Skipping the `joint` model, which {format_requirement('baselines')}", flush=True)
    outputs = run_demo(
        output_directory, should_train=can_train, should_create_review_project=has_extra("app")
    )
    _print_outputs(outputs)


def _print_outputs(outputs: DemoOutputs) -> None:
    print(f"\nScores of {outputs.reported_method}:")
    print_result(outputs.results[outputs.reported_method])
    scores = [
        f"{method} {format_percent(result.metrics['ap_ivt'].mean)}"
        for method, result in outputs.results.items()
    ]
    print(f"\nAP_IVT: {', '.join(scores)}.")
    print("The data is synthetic: these scores say nothing about surgery.")
    print(f"Report: {outputs.report_path.resolve().as_uri()}")
    if project := outputs.review_project:
        print(f"Review app: lls48 review serve {project.directory}")
        print(
            "  Sign in as annotator, reviewer or administrator, "
            f"with the password {project.password}"
        )
    else:
        print(f"Skipping the review app, which {format_requirement('app')}")
    print(f"Leaderboard: {outputs.leaderboard_path.resolve().as_uri()}")
    print(
        f"Next: lls48 info --data {outputs.data_directory}, "
        "or `lls48 download` for the real dataset."
    )
