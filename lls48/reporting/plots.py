"""Figures of a dataset and its clips. They need no display; save one with `savefig`."""

import textwrap
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.patches import Patch

from lls48.data.dataset import Dataset
from lls48.data.statistics import compute_cooccurrence, count_class_frames, get_multi_hot_labels
from lls48.errors import ConfigurationError, InputError
from lls48.outputs import FIGURE, check_output_file
from lls48.outputs.kinds import FIGURE_CREATOR
from lls48.schema import Clip, Frame, LevelName
from lls48.utils.files import write_atomically

MAX_TIMELINES = 100
MAX_CLIP_FRAMES = 5

_CAPTION_WIDTH = 42
_LISTED_CLASS_COUNT = 5
_CLASS_COLOR = "#1f6fb2"
_NULL_CLASS_COLOR = "#9aa5b5"
_CJK_FONTS = ("Noto Sans CJK JP", "Malgun Gothic", "Apple SD Gothic Neo", "NanumGothic")
_INSTALLED_FONTS = {font.name for font in fontManager.ttflist}

use_literal_text = mpl.rc_context(
    {
        "text.parse_math": False,
        "font.family": ["DejaVu Sans", *(name for name in _CJK_FONTS if name in _INSTALLED_FONTS)],
    }
)
"""Decorates a plotting function, so that class names are not parsed as math and can be Korean."""


def save_figure(figure: Figure, path: Path) -> None:
    """Write a `.png`, `.pdf` or `.svg` file. Only a figure that lls48 drew is overwritten."""
    check_output_file(path, FIGURE)
    file_format = path.suffix[1:].lower()
    metadata = {"Software" if file_format == "png" else "Creator": FIGURE_CREATOR}
    with write_atomically(path) as temporary_path:
        figure.savefig(temporary_path, format=file_format, dpi=110, metadata=metadata)


@use_literal_text
def plot_clip(dataset: Dataset, clip: Clip | str) -> Figure:
    """Plot up to five evenly spaced frames of a clip, with their labels.

    Args:
        dataset: A dataset with images.
        clip: A clip of `dataset.clips()`, or its `segment` name.

    Raises:
        InputError: If the clip is unknown or its images are missing.
    """
    if isinstance(clip, str):
        clip = _find_clip(dataset, clip)
    frame_count = min(len(clip.frames), MAX_CLIP_FRAMES)
    positions = np.linspace(0, len(clip.frames) - 1, frame_count)
    frames = [clip.frames[round(position)] for position in positions]
    captions = [_format_frame_labels(dataset, frame) for frame in frames]
    line_count = max(caption.count("\n") + 1 for caption in captions)
    figure = Figure(figsize=(3.2 * frame_count, 3.8 + 0.15 * line_count), layout="constrained")
    figure.suptitle(f"{dataset.name}: {clip.segment}")
    panels = figure.subplots(1, frame_count, squeeze=False)[0]
    for axes, frame, caption in zip(panels, frames, captions, strict=True):
        axes.imshow(dataset.images[dataset.get_row_index(frame.frame_id)])
        axes.set(xticks=[], yticks=[], anchor="N")
        axes.set_title(f"{frame.time // 60:.0f}:{frame.time % 60:02.0f}", fontsize=10)
        axes.set_xlabel(caption, fontsize=9, loc="left")
    return figure


@use_literal_text
def plot_overview(dataset: Dataset) -> Figure:
    """Plot the class distribution, the step-task co-occurrence and each video's timeline.

    A panel is omitted if `dataset` lacks its levels.

    Raises:
        InputError: If `dataset` has no label level.
    """
    levels = dataset.vocabulary.levels
    if not levels:
        raise InputError(f"{dataset.name} has no level in its vocabulary, so it cannot be plotted.")
    panel_heights = {"distribution": 3.4}
    if "step" in levels and "task" in levels:
        panel_heights["cooccurrence"] = 3.0
    if levels[0] != "triplet":
        video_count = min(len(dataset.get_group_slices("video")), MAX_TIMELINES)
        panel_heights["timelines"] = 1.2 + 0.17 * video_count
    heights = list(panel_heights.values())
    figure = Figure(figsize=(12, sum(heights) + 0.4), layout="constrained")
    figure.suptitle(f"{dataset.name}: {len(dataset.cases)} cases, {len(dataset):,} frames", size=14)
    subfigures = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    panels = {
        name: subfigure.subplots()
        for name, subfigure in zip(panel_heights, subfigures, strict=True)
    }
    _draw_class_distribution(panels["distribution"], dataset, levels[-1])
    if "cooccurrence" in panels:
        _draw_step_task_cooccurrence(panels["cooccurrence"], dataset)
    if "timelines" in panels:
        _draw_timelines(panels["timelines"], dataset, levels[0])
    return figure


def _find_clip(dataset: Dataset, name: str) -> Clip:
    segments = np.array(dataset.get_column("segment"))
    if name not in segments:
        raise ConfigurationError(
            f"clip={name!r} is not in {dataset.name}, whose clip names have the form {segments[0]}."
        )
    return next(dataset.where(segments == name).clips())


def _format_frame_labels(dataset: Dataset, frame: Frame) -> str:
    lines = []
    for level in dataset.vocabulary.levels:
        label = getattr(frame, level)
        if label is None:
            lines.append(f"{level} not labelled")
            continue
        class_names = dataset.vocabulary.names(level)
        class_indices = [label] if isinstance(label, int) else label
        lines += [class_names[index] for index in class_indices] or [f"no {level}"]
    return "\n".join(textwrap.fill(line, _CAPTION_WIDTH) for line in lines)


def _draw_class_distribution(axes: Axes, dataset: Dataset, level: LevelName) -> None:
    class_names = dataset.vocabulary.names(level)
    num_classes = len(class_names)
    counts = count_class_frames(dataset, level)
    order = np.argsort(-counts, kind="stable")
    is_null = ~dataset.actions.non_null_mask if level == "triplet" else np.zeros(num_classes, bool)
    colors = np.where(is_null[order], _NULL_CLASS_COLOR, _CLASS_COLOR).tolist()
    axes.bar(np.arange(num_classes) + 1, counts[order], color=colors, log=bool(counts.any()))
    axes.set(ylabel="Frames", xlim=(0, num_classes + 1))
    # The list of names lies over the last two fifths of the bars, and needs room above them.
    tallest_bar_under_list = counts[order[num_classes * 3 // 5]]
    axes.set_ylim(0.8, max(2, 1.3 * counts.max(), tallest_bar_under_list**1.6))
    null_legend = "; null ones in grey" if is_null.any() else ""
    axes.set_xlabel(f"{level.capitalize()}s, commonest first{null_legend}")
    axes.set_title(
        f"Long tail: {np.count_nonzero(counts)} of {num_classes} {level}s occur", loc="left"
    )
    most_frequent = [
        f"{rank}. {class_names[class_index]} ({counts[class_index]:,})"
        for rank, class_index in enumerate(order[:_LISTED_CLASS_COUNT], start=1)
    ]
    axes.text(
        0.66,
        0.97,
        "\n".join(most_frequent),
        transform=axes.transAxes,
        va="top",
        size=9,
        bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.85},
    )
    axes.spines[["top", "right"]].set_visible(False)


def _draw_step_task_cooccurrence(axes: Axes, dataset: Dataset) -> None:
    counts = compute_cooccurrence(dataset, "step", "task")
    norm = LogNorm(1, max(int(counts.max()), 2))
    axes.imshow(np.ma.masked_equal(counts, 0), cmap="Blues", norm=norm, aspect="auto")
    for (step, task), count in np.ndenumerate(counts):
        if count:
            text_color = "white" if count > counts.max() ** 0.6 else "black"
            axes.text(task, step, f"{count:,}", ha="center", va="center", size=8, color=text_color)
    step_names = dataset.vocabulary.names("step")
    task_names = dataset.vocabulary.names("task")
    axes.set_yticks(range(len(step_names)), step_names)
    axes.set_xticks(
        range(len(task_names)), task_names, rotation=35, ha="right", rotation_mode="anchor"
    )
    axes.set_title("Frames of each step and task", loc="left")


def _draw_timelines(axes: Axes, dataset: Dataset, level: LevelName) -> None:
    """Draw each frame's class until the next frame, which bridges the gaps between clips."""
    class_names = dataset.vocabulary.names(level)
    palette = mpl.colormaps["tab10" if len(class_names) <= 10 else "tab20"]
    colors = [palette(class_index % palette.N) for class_index in range(len(class_names))]
    multi_hot = get_multi_hot_labels(dataset, level)
    minutes = np.array(dataset.get_column("time")) / 60
    all_video_slices = dataset.get_group_slices("video")
    video_slices = all_video_slices[:MAX_TIMELINES]
    lane_count = len(class_names) if dataset.vocabulary.is_multi_label(level) else 1
    for video_index, frames in enumerate(video_slices):
        time_edges = np.append(minutes[frames], minutes[frames][-1] + 1 / 60)
        for class_index, color in enumerate(colors):
            is_boundary = np.diff(multi_hot[frames, class_index], prepend=False, append=False)
            event_times = time_edges[np.flatnonzero(is_boundary)].reshape(-1, 2)
            intervals = [(start, stop - start) for start, stop in event_times]
            lane_top = video_index - 0.4 + 0.8 * (class_index % lane_count) / lane_count
            axes.broken_barh(intervals, (lane_top, 0.8 / lane_count), color=color, linewidth=0)

    video_column = dataset.get_column("video")
    video_names = [video_column[frames.start] for frames in video_slices]
    axes.set_yticks(range(len(video_names)), video_names, size=8)
    axes.set(xlabel="Minutes", xlim=(0, None), ylim=(len(video_names) - 0.4, -0.6))
    title = f"{level.capitalize()}s of each video"
    if len(all_video_slices) > MAX_TIMELINES:
        title += f" (first {MAX_TIMELINES})"
    axes.set_title(title, loc="left")
    handles = [Patch(color=color) for color in colors]
    axes.legend(
        handles, class_names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9
    )
    axes.spines[["top", "right"]].set_visible(False)
