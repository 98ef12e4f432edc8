"""`lls48.ivtmetrics` against the original package."""

import ivtmetrics as reference
import numpy as np
import pytest

from lls48 import InputError, ivtmetrics
from lls48.errors import ConfigurationError

COMPONENTS = ["i", "v", "t", "iv", "it", "ivt"]


class ReferenceRecognition(reference.Recognition):
    """The original, with absent classes skipped as they were under older scikit-learn."""

    def resolve_nan(self, classwise):
        return np.where(classwise == 0, np.nan, classwise)


def add_random_videos(metric):
    """Add two videos of two batches each, and return `metric`."""
    rng = np.random.default_rng(0)
    for _ in range(2):
        for _ in range(2):
            y_true = (rng.random((12, metric.num_class)) < 0.04).astype(int)
            metric.update(y_true, rng.normal(y_true))
        metric.video_end()
    return metric


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "component", ["v", *(pytest.param(c, marks=pytest.mark.slow) for c in COMPONENTS if c != "v")]
)
def test_recognition_equals_the_original(component):
    metric = add_random_videos(ivtmetrics.Recognition(100))
    reference_metric = add_random_videos(ReferenceRecognition(100))
    for method in ("compute_video_AP", "compute_global_AP"):
        actual = getattr(metric, method)(component, ignore_null=True)
        expected = getattr(reference_metric, method)(component, ignore_null=True)
        np.testing.assert_allclose(actual["AP"], expected["AP"], atol=1e-12)
        assert actual["mAP"] == pytest.approx(expected["mAP"])
    assert metric.topK(3, component) == pytest.approx(reference_metric.topK(3, component))
    expected_top_ap = list(reference_metric.topClass(4, component).values())
    assert list(metric.topClass(4, component).values()) == pytest.approx(expected_top_ap)


def test_recognition_skips_absent_classes():
    metric = ivtmetrics.Recognition(3)
    metric.update([[1, 0, 0], [0, 0, 0]], [[0.9, 0.1, 0.2], [0.1, 0.3, 0.4]])
    assert metric.compute_AP()["mAP"] == metric.compute_video_AP()["mAP"] == 1
    metric.reset()
    assert np.isnan(metric.compute_AP()["mAP"])


def test_recognition_state_is_unchanged_by_computing_within_a_video():
    metric = add_random_videos(ivtmetrics.Recognition())
    y_true = np.eye(100)[:9]
    metric.update(y_true, y_true[::-1])
    expected_map = metric.compute_video_AP()["mAP"]
    metric.compute_global_AP()
    metric.topK()
    metric.video_end()
    assert metric.compute_video_AP()["mAP"] == expected_map


def test_recognition_requires_vocabulary_for_components_of_other_triplets():
    with pytest.raises(ConfigurationError, match="195"):
        add_random_videos(ivtmetrics.Recognition(195)).compute_video_AP("i")


def test_recognition_accepts_vocabulary_by_name_or_object(dataset):
    metric = add_random_videos(ivtmetrics.Recognition(vocabulary="lls48"))
    assert len(metric.compute_video_AP("it")["AP"]) == 145
    assert len(metric.compute_video_AP(ignore_null=True)["AP"]) == 179
    metric = ivtmetrics.Recognition(ignore_null=True, vocabulary=dataset.vocabulary)
    assert len(add_random_videos(metric).compute_video_AP()["AP"]) == 10


def test_recognition_update_rejects_swapped_arguments():
    with pytest.raises(InputError, match=r"0\.3"):
        ivtmetrics.Recognition(2).update([[0.3, 0.6]], [[0, 1]])


@pytest.mark.parametrize("class_name", ["Disentangle", "Recognition"])
def test_component_extraction_equals_the_original(class_name):
    actual = getattr(ivtmetrics, class_name)()
    expected = getattr(reference, class_name)()
    scores = np.random.default_rng(1).random((3, 100))
    assert (actual.bank == expected.bank).all()
    for component in COMPONENTS:
        assert (actual.extract(scores, component) == expected.extract(scores, component)).all()
    assert actual.decompose(scores[0], "v") == expected.decompose(scores[0], "v")


def test_disentangle_requires_vocabulary_for_other_triplets():
    scores = np.zeros((3, 195))
    with pytest.raises(InputError, match=r"\[3, 195\]"):
        ivtmetrics.Disentangle().extract(scores)
    assert ivtmetrics.Disentangle(vocabulary="lls48").extract(scores).shape == (3, 17)


def test_detection_raises_with_the_original_import():
    with pytest.raises(NotImplementedError, match="from ivtmetrics import Detection"):
        ivtmetrics.Detection(num_class=100)
