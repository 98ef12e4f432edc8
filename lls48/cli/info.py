"""The `info` command."""

__lazy_modules__ = [
    "lls48.cli.output",
    "lls48.data.dataset",
    "lls48.data.statistics",
    "lls48.datasets",
    "lls48.outputs",
    "lls48.reporting.plots",
    "lls48.utils.paths",
]

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lls48.cli import options
from lls48.cli.output import print_table
from lls48.data.dataset import Dataset
from lls48.data.statistics import DatasetSummary, summarize_dataset
from lls48.datasets import open_dataset
from lls48.outputs import FIGURE, check_output_file
from lls48.reporting.plots import plot_overview, save_figure
from lls48.utils.paths import get_cache_directory
from lls48.utils.text import format_count, format_truncated_list


def info(
    data_directory: options.Data = None,
    class_names: options.ClassNames = None,
    plot_path: Annotated[
        Path | None,
        typer.Option(
            "--plot",
            metavar="FILE",
            help="The output figure: .png, .pdf or .svg. Default: a PNG file in the cache.",
        ),
    ] = None,
    label_fps: options.LabelFps = None,
    as_json: options.Json = False,
) -> None:
    """Print dataset statistics, and plot class frequencies and timelines."""
    if plot_path:
        check_output_file(plot_path, FIGURE)
    dataset = open_dataset(data_directory, class_names, label_fps=label_fps)
    summary = summarize_dataset(dataset)
    if as_json:
        print(json.dumps(asdict(summary), indent=1))
    else:
        _print_header(summary)
        _print_levels(summary)
        _print_splits(summary)
        _print_unassigned_cases(dataset)
        if plot_path is None and summary.levels:
            plot_path = get_cache_directory() / "plots" / f"{dataset.root.resolve().name}.png"
            plot_path.unlink(missing_ok=True)  # The cache holds no user's files.
    if plot_path:
        save_figure(plot_overview(dataset), plot_path)
        if not as_json:
            print(f"Figure: {plot_path}")


def _print_header(summary: DatasetSummary) -> None:
    counts = [format_count(summary.cases, "case"), format_count(summary.videos, "video")]
    if summary.segments > summary.videos:
        counts.append(format_count(summary.segments, "clip"))
    counts.append(format_count(summary.frames, "frame"))
    print(f"{summary.name}: {', '.join(counts)}")
    metadata = {
        "License": summary.licence,
        "Citation": summary.citation,
        "Unofficial": summary.unofficial,
    }
    for title, text in metadata.items():
        if text:
            print(f"{title}: {text}")


def _print_levels(summary: DatasetSummary) -> None:
    rows = []
    for level, level_counts in summary.levels.items():
        frame_counts = level_counts.frames_by_class
        present_classes = [name for name, frame_count in frame_counts.items() if frame_count]
        most_frequent_class = max(present_classes, key=frame_counts.__getitem__, default="")
        counts = (len(frame_counts), len(present_classes), level_counts.labelled_frames)
        rows.append([level, most_frequent_class, *(f"{count:,}" for count in counts)])
    header = ["Level", "Most frequent class", "Classes", "Present", "Labeled frames"]
    print_table(header, rows, text_column_count=2)


def _print_splits(summary: DatasetSummary) -> None:
    rows = [
        [split if index == 0 else "", subset.name, f"{subset.cases:,}", f"{subset.frames:,}"]
        for split, subsets in summary.splits.items()
        for index, subset in enumerate(subsets)
    ]
    if rows:
        print_table(["Split", "Subset", "Cases", "Frames"], rows, text_column_count=2)


def _print_unassigned_cases(dataset: Dataset) -> None:
    for split in dataset.card.splits:
        if cases := dataset.find_unassigned_cases(split):
            print(
                f"Not in {split}, so neither trained on nor scored: {format_truncated_list(cases)}"
            )
