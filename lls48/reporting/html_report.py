"""Write a result as one self-contained HTML page."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lls48.metrics.registry import is_headline_metric
from lls48.outputs import REPORT, write_output_text
from lls48.reporting.formatting import list_main_metrics
from lls48.reporting.templates import render_template
from lls48.schema import ClassScore, LevelDetails, Result

MAX_METRIC_CARDS = 6
MAX_WORST_VIDEOS = 10
MAX_TIMELINES = 100
MAX_CONFUSION_CLASSES = 60
COMPONENT_TITLES = {
    "i": "Instruments",
    "v": "Verbs",
    "t": "Targets",
    "iv": "Instrument-verb pairs",
    "it": "Instrument-target pairs",
}


@dataclass(frozen=True)
class ClassGroup:
    """A named subset of the triplet classes."""

    title: str
    classes: list[ClassScore]

    @property
    def support(self) -> int:
        """The total number of positive labels."""
        return sum(class_score.support for class_score in self.classes)

    @property
    def ap(self) -> float | None:
        """The mean AP of the classes that have one."""
        values = [class_score.ap for class_score in self.classes if class_score.ap is not None]
        return sum(values) / len(values) if values else None


def write_report(result: Result, path: str | Path, title: str = "Workflow recognition") -> None:
    """Write `result` as an HTML page that has no scripts or external resources.

    Args:
        result: The return value of `evaluate`.
        path: The `.html` file. Only an earlier report is overwritten.
        title: The heading of the page.

    Raises:
        InputError: If `path` has another extension, or exists and is not a report.
    """
    page = render_template("report.html", title=title, **build_report_context(result))
    write_output_text(Path(path), page, REPORT)


def build_report_context(result: Result) -> dict[str, Any]:
    """Build the variables of the template `report_body.html`."""
    main_metrics = list_main_metrics(result)
    headline_metrics = [name for name in result.metrics if is_headline_metric(name)]
    scored_videos = [video for video in result.videos if video.ap_ivt is not None]
    scored_videos.sort(key=lambda video: video.ap_ivt or 0)
    head, tail = split_head_and_tail(result.classes.get("ivt", ()))
    return {
        "result": result,
        "main_metrics": main_metrics,
        "headline_metrics": headline_metrics,
        "card_metrics": list(dict.fromkeys(main_metrics + headline_metrics))[:MAX_METRIC_CARDS],
        "head_group": head,
        "tail_group": tail,
        "worst_videos": scored_videos[:MAX_WORST_VIDEOS],
        "component_titles": COMPONENT_TITLES,
        "confusion_matrices": {
            level: _normalize_confusion(details)
            for level, details in result.levels.items()
            if details.confusion and len(details.classes) <= MAX_CONFUSION_CLASSES
        },
        "max_timelines": MAX_TIMELINES,
    }


def split_head_and_tail(triplets: Iterable[ClassScore]) -> tuple[ClassGroup, ClassGroup]:
    """Split the non-null triplets that occur: the head is the fewest that hold half the labels."""
    classes = [triplet for triplet in triplets if triplet.support and not triplet.null]
    classes.sort(key=lambda triplet: -triplet.support)
    total_support = sum(triplet.support for triplet in classes)
    head_support = 0
    head_size = 0
    while 2 * head_support < total_support:
        head_support += classes[head_size].support
        head_size += 1
    return ClassGroup("Head", classes[:head_size]), ClassGroup("Tail", classes[head_size:])


def _normalize_confusion(details: LevelDetails) -> list[list[float]]:
    """Return the confusion matrix with each true class's row divided by its sum."""
    num_classes = len(details.classes)
    matrix = np.zeros((num_classes, num_classes))
    for true_class, predicted_class, frame_count in details.confusion:
        matrix[true_class, predicted_class] = frame_count
    return list((matrix / matrix.sum(axis=1, keepdims=True).clip(min=1)).tolist())
