"""The table of every metric that a result can hold, with its title and prominence."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import product
from typing import get_args

from lls48.metrics.classification import STRATEGIES
from lls48.metrics.relaxed_boundaries import RELAXED_VARIANTS
from lls48.metrics.segmental import IOU_PERCENTS
from lls48.metrics.triplet import SEGMENT_F1_IOU_PERCENTS, TOP_K_VALUES
from lls48.schema import COMPONENTS, LevelName
from lls48.schema.vocabulary import WorkflowLevel

_RATIO_TITLES = {"precision": "precision", "recall": "recall", "jaccard": "Jaccard", "f1": "F1"}
_AGGREGATION_TITLES = {
    "class_wise": "class-wise",
    "video_wise": "video-wise",
    "all_cells": "all cells",
}


@dataclass(frozen=True)
class MetricDefinition:
    """How one metric is presented."""

    name: str
    """Its key in `Result.metrics`."""
    title: str
    is_headline: bool = False
    """Whether tables show it by default. The other metrics are variants."""


def _define_triplet_metrics() -> Iterator[MetricDefinition]:
    ap_titles = {f"ap_{component}": f"AP_{component.upper()}" for component in COMPONENTS}
    ap_titles["ap_ivt_with_null"] = "AP_IVT with nulls"
    for name, title in ap_titles.items():
        yield MetricDefinition(name, title, is_headline=True)
        yield MetricDefinition(f"{name}_pooled", f"{title}, pooled")
    for name, percent in SEGMENT_F1_IOU_PERCENTS.items():
        yield MetricDefinition(name, f"Segment F1@{percent}", is_headline=name == "segment_f1_ivt")
    for k in TOP_K_VALUES:
        yield MetricDefinition(f"top{k}_recall_ivt", f"Top-{k} recall")


def _define_workflow_metrics(level: WorkflowLevel) -> Iterator[MetricDefinition]:
    def define(name: str, title: str, *, is_headline: bool = False) -> MetricDefinition:
        return MetricDefinition(f"{level}_{name}", f"{level.capitalize()} {title}", is_headline)

    yield define("map", "mAP", is_headline=True)
    yield define("edit", "edit", is_headline=True)
    for percent in IOU_PERCENTS:
        yield define(f"segment_f1_iou{percent}", f"F1@{percent}", is_headline=True)

    frame_wise_titles = {"accuracy": "accuracy", **_RATIO_TITLES}
    for name, title in frame_wise_titles.items():
        yield define(name, title, is_headline=True)
        yield define(f"{name}_pooled", f"{title}, pooled")
    for name, variant in product(("accuracy", "precision", "recall", "jaccard"), RELAXED_VARIANTS):
        title = f"{frame_wise_titles[name]}, relaxed ({variant})"
        yield define(f"{name}_relaxed_{variant}", title, is_headline=True)

    aggregated_titles = {**_RATIO_TITLES, "f1_of_means": "F1 of means"}
    for strategy in STRATEGIES:
        strategy_title = f"strategy {strategy.upper()}"
        yield define(f"f1_of_video_means_{strategy}", f"F1 of video means, {strategy_title}")
        for name, aggregation in product(aggregated_titles, _AGGREGATION_TITLES):
            yield define(
                f"{name}_{strategy}_{aggregation}",
                f"{aggregated_titles[name]}, {strategy_title}, {_AGGREGATION_TITLES[aggregation]}",
            )


def _define_metrics() -> Iterator[MetricDefinition]:
    yield from _define_triplet_metrics()
    for level in get_args(WorkflowLevel):
        yield from _define_workflow_metrics(level)
    yield MetricDefinition("step_task_consistency", "Step-task consistency", is_headline=True)


METRICS = {definition.name: definition for definition in _define_metrics()}


def get_metric_title(name: str) -> str:
    """Return a metric's title, or `name` if a stored result holds a metric that is not defined."""
    return METRICS[name].title if name in METRICS else name


def is_headline_metric(name: str) -> bool:
    """Return whether tables show the metric `name` by default."""
    return name in METRICS and METRICS[name].is_headline


def get_main_metric(level: LevelName, metric_names: Container[str]) -> str:
    """Return the metric that ranks methods at `level`.

    That is AP_IVT for triplets, mAP for another multi-label level, and otherwise accuracy.

    Args:
        level: The label level.
        metric_names: The computed metrics, which include mAP only for a multi-label level.
    """
    if level == "triplet":
        return "ap_ivt"
    return f"{level}_map" if f"{level}_map" in metric_names else f"{level}_accuracy"
