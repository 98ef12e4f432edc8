import numpy as np
import pytest

from lls48.datasets.catalog import load_cholec_actions
from lls48.metrics.registry import METRICS, get_main_metric, get_metric_title, is_headline_metric
from lls48.metrics.relaxed_boundaries import RELAXED_VARIANTS
from lls48.metrics.segmental import SequenceLayout
from lls48.metrics.triplet import score_triplets
from lls48.metrics.workflow import score_multi_label, score_single_label


def test_registry_defines_exactly_the_computed_metrics():
    phases = np.arange(7)
    layout = SequenceLayout(
        video_start_mask=phases == 0, segment_start_mask=phases == 0, times=phases.astype(float)
    )
    triplets = np.eye(100, 7)
    triplet_scores = score_triplets(
        triplets == 1, triplets, load_cholec_actions(), layout, is_probability=True
    )
    workflow_names = {
        *score_single_label(phases, phases, 7, layout, RELAXED_VARIANTS).metrics,
        *score_multi_label(np.eye(7) == 1, np.eye(7), layout).metrics,
    }
    assert METRICS.keys() == {
        *triplet_scores.metrics,
        *(f"{level}_{name}" for level in ("phase", "step", "task") for name in workflow_names),
        "step_task_consistency",
    }


@pytest.mark.parametrize(
    ("name", "title", "is_headline"),
    [
        ("ap_ivt", "AP_IVT", True),
        ("ap_ivt_with_null_pooled", "AP_IVT with nulls, pooled", False),
        ("phase_jaccard_relaxed_legacy", "Phase Jaccard, relaxed (legacy)", True),
        ("step_f1_of_means_a_all_cells", "Step F1 of means, strategy A, all cells", False),
        ("undefined_metric", "undefined_metric", False),
    ],
)
def test_metric_has_title_and_headline_status(name, title, is_headline):
    assert get_metric_title(name) == title
    assert is_headline_metric(name) == is_headline


def test_main_metric_is_map_only_for_a_multi_label_level():
    metric_names = ["step_accuracy", "task_accuracy", "task_map"]
    assert get_main_metric("step", metric_names) == "step_accuracy"
    assert get_main_metric("task", metric_names) == "task_map"
