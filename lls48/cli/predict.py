"""`lls48 predict`."""

__lazy_modules__ = [
    "lls48.datasets",
    "lls48.outputs",
    "lls48.utils.text",
    "lls48.video.ffmpeg_process",
    "lls48_baselines.config",
    "lls48_baselines.engine.runtime",
    "lls48_baselines.inference.dataset",
    "lls48_baselines.inference.video",
    "lls48_baselines.runs.loading",
]

from pathlib import Path
from typing import Annotated

import typer

from lls48.cli import options
from lls48.cli.extras import require_extra
from lls48.datasets import open_dataset
from lls48.errors import ConfigurationError
from lls48.outputs import PREDICTIONS, TIMELINE, check_output_file
from lls48.utils.text import format_count
from lls48.video.ffmpeg_process import require_ffmpeg
from lls48_baselines.config import parse_precision
from lls48_baselines.engine.runtime import Runtime, configure_process
from lls48_baselines.inference.dataset import predict as predict_dataset
from lls48_baselines.inference.video import predict_video
from lls48_baselines.runs.loading import open_models


def predict(
    model_names: Annotated[
        list[str],
        typer.Argument(
            metavar="MODEL...",
            help="Run directories, or released weights such as lls48-curconmix-plus-b224. "
            "Several are averaged as an ensemble.",
        ),
    ],
    output_path: Annotated[
        Path, typer.Option("--out", metavar="FILE", help="The .parquet or .csv file to write.")
    ],
    data_directory: options.Data = None,
    video_path: Annotated[
        Path | None,
        typer.Option("--video", metavar="FILE", help="A video to predict, in place of a dataset."),
    ] = None,
    timeline_path: Annotated[
        Path | None,
        typer.Option(
            "--timeline",
            metavar="FILE.html",
            help="The timeline page to write for --video. Default: beside --out.",
        ),
    ] = None,
    thumbnails: Annotated[
        bool, typer.Option(help="Embed ten frames in the timeline. They may identify a patient.")
    ] = False,
    precision_name: Annotated[
        str | None,
        typer.Option(
            "--precision",
            metavar="auto|fp32|bf16|fp16",
            help="Mixed precision for inference. Default: the run's; fp32 for released weights.",
        ),
    ] = None,
    source: options.Source = None,
    checksums: options.Checksums = None,
) -> None:
    """Run inference with trained or released models, and write a prediction file."""
    require_extra("baselines")
    # The writers check their paths too, but only after any download and the inference.
    check_output_file(output_path, PREDICTIONS)
    precision = None if precision_name is None else parse_precision(precision_name)
    if video_path and data_directory:
        raise ConfigurationError("Give either --data or --video.")
    if timeline_path and not (video_path and timeline_path.suffix.lower() == ".html"):
        raise ConfigurationError("--timeline must be a .html file, and requires --video.")
    if video_path:
        require_ffmpeg()
        timeline_path = timeline_path or output_path.with_suffix(".html")
        check_output_file(timeline_path, TIMELINE)
    else:
        dataset = open_dataset(data_directory)
    models = open_models(model_names, source, checksums)

    configure_process()
    runtime = Runtime()
    if video_path:
        predictions = predict_video(
            models, video_path, timeline_path, precision, thumbnails, runtime=runtime
        )
    else:
        predictions = predict_dataset(models, dataset, precision, runtime=runtime)
    runtime.destroy_process_group()
    if not runtime.is_main_process:
        return
    predictions.write(output_path)
    for note in predictions.notes:
        print(note)
    print(f"Wrote {format_count(len(predictions.frame_ids), 'frame')} to {output_path}")
    if timeline_path:
        print(f"Timeline: {timeline_path.resolve().as_uri()}")
