"""Figure 3 of the CurConMix+ paper: methods compared on the rarest triplets."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from lls48.data.dataset import Dataset
from lls48.data.statistics import get_multi_hot_labels
from lls48.reporting.formatting import format_percent
from lls48.reporting.html_report import ClassGroup, split_head_and_tail
from lls48.reporting.plots import save_figure, use_literal_text
from lls48.reporting.templates import get_class_color
from lls48.schema import Result
from lls48.schema.result import ClassScore

MAX_CLASS_COUNT = 20
MIN_SUPPORT = 10
"""With fewer frames, a class's AP is mostly noise. The paper does not say how it chose classes."""
BAR_GROUP_HEIGHT = 0.8


def select_tail_classes(result: Result, dataset: Dataset) -> list[ClassScore]:
    """Return the scores of the tail triplets that `result` has test frames for, rarest last.

    The tail is defined by frame counts in the whole dataset, since one fold's counts mislead.
    """
    class_scores = result.classes["ivt"]
    frame_counts = get_multi_hot_labels(dataset, "triplet").sum(0).tolist()
    with_dataset_support = [
        score.model_copy(update={"support": frame_counts[score.number]}) for score in class_scores
    ]
    _, tail = split_head_and_tail(with_dataset_support)
    tail_scores = [class_scores[score.number] for score in tail.classes]
    return [score for score in tail_scores if score.support]


@use_literal_text
def draw_tail_figure(results: Mapping[str, Result], dataset: Dataset, path: Path) -> None:
    """Write a bar chart of the AP of the rarest triplets, with one series for each of `results`."""
    tail = select_tail_classes(next(iter(results.values())), dataset)
    supported_tail = [score for score in tail if score.support >= MIN_SUPPORT]
    classes = (supported_tail or tail)[-MAX_CLASS_COUNT:]
    figure = Figure((9, 1.6 + 0.34 * len(classes)), layout="constrained")
    axes = figure.add_subplot()
    bar_height = BAR_GROUP_HEIGHT / len(results)
    for series_index, (title, result) in enumerate(results.items()):
        ap_percent = [100 * (result.classes["ivt"][score.number].ap or 0) for score in classes]
        tail_ap = ClassGroup("Tail", select_tail_classes(result, dataset)).ap
        bar_offset = bar_height * (series_index + 0.5) - BAR_GROUP_HEIGHT / 2
        axes.barh(
            np.arange(len(classes)) + bar_offset,
            ap_percent,
            bar_height,
            color=get_class_color(series_index),
            label=f"{title}: {format_percent(tail_ap)} over the whole tail",
        )
    axes.set_yticks(range(len(classes)), [f"{score.name} ({score.support})" for score in classes])
    axes.set(xlabel="AP, percent", ylim=(len(classes) - 0.5, -0.6))
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(f"The rarest triplets of {dataset.name}, with their scored frames")
    figure.legend(loc="outside lower center", frameon=False)
    save_figure(figure, path)
