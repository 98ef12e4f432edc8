"""The action-triplet metrics of one fold."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lls48.metrics.aggregation import MetricValue, nanmean
from lls48.metrics.classification import DECISION_THRESHOLD
from lls48.metrics.ranking import (
    compute_average_precision,
    compute_positive_ranks,
    reduce_to_component,
)
from lls48.metrics.segmental import SequenceLayout, compute_segment_f1
from lls48.metrics.types import BoolArray, FloatArray, IndexArray, ScoreArray
from lls48.metrics.video_mean import compute_ap_by_video
from lls48.schema import COMPONENTS, Actions, Component

SEGMENT_F1_IOU_PERCENTS = {
    "segment_f1_ivt": 25,
    "segment_f1_ivt_iou10": 10,
    "segment_f1_ivt_iou50": 50,
}
TOP_K_VALUES = (5, 10, 20)


@dataclass(frozen=True, kw_only=True)
class TripletScores:
    """The metrics of one fold and run, with the per-video values behind them."""

    metrics: dict[str, MetricValue]
    video_ap: dict[Component, FloatArray]
    """AP of shape `[video_count, num_classes]`, NaN where a video lacks the class."""
    video_support: dict[Component, IndexArray]
    """Positive frame counts of the same shape."""


def score_triplets(
    y_true: BoolArray,
    y_score: ScoreArray,
    actions: Actions,
    layout: SequenceLayout,
    *,
    is_probability: bool,
) -> TripletScores:
    """Compute AP, segmental F1 and top-k recall of `[triplet_count, frame_count]` arrays.

    Segmental F1 needs a decision threshold, so it is omitted unless `is_probability`.
    """
    video_ap = {}
    video_support = {}
    pooled_ap = {}
    for component in COMPONENTS:
        component_indices = actions.get_component_indices(component)
        labels = reduce_to_component(y_true, component_indices)
        scores = reduce_to_component(y_score, component_indices)
        video_ap[component] = compute_ap_by_video(labels, scores, layout.video_slices)
        video_support[component] = np.array(
            [labels[:, video].sum(axis=1) for video in layout.video_slices]
        )
        pooled_ap[component] = compute_average_precision(labels, scores)

    class_ap = {component: nanmean(ap) for component, ap in video_ap.items()}
    values = {name: nanmean(ap) for name, ap in select_ap_classes(class_ap, actions).items()}
    if is_probability:
        values |= _compute_segment_metrics(y_true, y_score, actions, layout)
    for name, ap in select_ap_classes(pooled_ap, actions).items():
        values[f"{name}_pooled"] = nanmean(ap)
    ranks = compute_positive_ranks(y_true, y_score)
    values |= {f"top{k}_recall_ivt": nanmean(ranks < k) for k in TOP_K_VALUES}
    return TripletScores(
        metrics={name: MetricValue(float(value)) for name, value in values.items()},
        video_ap=video_ap,
        video_support=video_support,
    )


def select_ap_classes(
    ap_by_component: Mapping[Component, FloatArray], actions: Actions
) -> dict[str, FloatArray]:
    """Map each AP metric to the classes, on the last axis, that it averages.

    Only `ap_ivt` excludes the null triplets.
    """
    ap_by_metric = {f"ap_{component}": ap for component, ap in ap_by_component.items()}
    ap_by_metric["ap_ivt"] = ap_by_component["ivt"][..., actions.non_null_mask]
    ap_by_metric["ap_ivt_with_null"] = ap_by_component["ivt"]
    return ap_by_metric


def _compute_segment_metrics(
    y_true: BoolArray, y_score: ScoreArray, actions: Actions, layout: SequenceLayout
) -> dict[str, float]:
    non_null_mask = actions.non_null_mask
    y_pred = y_score >= DECISION_THRESHOLD
    iou_thresholds = [percent / 100 for percent in SEGMENT_F1_IOU_PERCENTS.values()]
    f1_scores = compute_segment_f1(
        y_true[non_null_mask], y_pred[non_null_mask], layout.segment_start_mask, iou_thresholds
    )
    return dict(zip(SEGMENT_F1_IOU_PERCENTS, f1_scores, strict=True))
