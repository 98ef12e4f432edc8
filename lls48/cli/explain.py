"""`lls48 explain`."""

__lazy_modules__ = [
    "lls48.datasets",
    "lls48.outputs",
    "lls48.reporting.plots",
    "lls48_baselines.inference.explanation",
    "lls48_baselines.runs.loading",
]

from pathlib import Path
from typing import Annotated

import typer

from lls48.cli import options
from lls48.cli.extras import require_extra
from lls48.datasets import open_dataset
from lls48.outputs import FIGURE, check_output_file
from lls48.reporting.plots import save_figure
from lls48_baselines.inference.explanation import draw_grad_cam, load_dataset_frame, load_image_file
from lls48_baselines.runs.loading import open_models

DEFAULT_OUTPUT_PATH = Path("grad-cam.png")


def explain(
    model: Annotated[str, typer.Argument(help="A run directory, or released weights.")],
    frame: Annotated[str, typer.Argument(help="A frame_id of the dataset, or an image file.")],
    triplets: Annotated[
        list[str] | None,
        typer.Option(
            "--triplet",
            metavar="NUMBER|NAME",
            help="A triplet to explain; repeat for several. Default: the three most probable.",
        ),
    ] = None,
    output_path: Annotated[
        Path, typer.Option("--out", metavar="FILE", help="The .png, .pdf or .svg file to write.")
    ] = DEFAULT_OUTPUT_PATH,
    data_directory: options.Data = None,
    source: options.Source = None,
    checksums: options.Checksums = None,
) -> None:
    """Draw Grad-CAM heatmaps of where in a frame a model finds each triplet."""
    require_extra("baselines")
    check_output_file(output_path, FIGURE)  # `save_figure` checks too, but after any download.
    (trained_model,) = open_models([model], source, checksums)
    if Path(frame).is_file():
        grad_cam_input = load_image_file(trained_model, Path(frame))
    else:
        grad_cam_input = load_dataset_frame(trained_model, open_dataset(data_directory), frame)
    save_figure(draw_grad_cam(trained_model, grad_cam_input, triplets or ()), output_path)
    print(f"Figure: {output_path}")
