import pytest
import torch

import lls48
from lls48_baselines.data.labels import FrameLabels


@pytest.mark.parametrize(("level", "metric"), [("triplet", "ap_ivt"), ("step", "step_accuracy")])
def test_validation_score_equals_the_evaluated_metric(dataset, level, metric):
    test_set = dataset.fold(0).test
    labels = FrameLabels(test_set, level)
    logits = labels.build_targets() + torch.randn(len(test_set), labels.target.outputs)
    scores = logits[:, : labels.target.num_classes].double().sigmoid().numpy()
    result = lls48.evaluate(lls48.Predictions(test_set.frame_ids, **{level: scores}), dataset)
    assert labels.compute_validation_score(logits) == pytest.approx(result.metrics[metric].mean)
