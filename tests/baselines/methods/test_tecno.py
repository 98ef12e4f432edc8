from types import SimpleNamespace

import pytest
import torch

from lls48_baselines.stages.multi_stage import DoubleSoftmaxLoss, MultiStageLoss
from tests.support.methods import create_model_stages


@pytest.mark.parametrize(
    ("method_name", "overrides", "expected_class", "expects_class_weights"),
    [
        ("tcn", {}, MultiStageLoss, False),
        ("tecno", {}, MultiStageLoss, True),
        ("tecno", {"double_softmax": True}, DoubleSoftmaxLoss, True),
    ],
)
def test_settings_select_the_loss(
    dataset, method_name, overrides, expected_class, expects_class_weights
):
    _, stage = create_model_stages(method_name, dataset, overrides, level="step")
    features = torch.randn(len(stage.train.frames), 4)
    lessons = []
    stage.run(SimpleNamespace(output=lambda _: {"features": features}, fit=lessons.append))
    (lesson,) = lessons
    assert type(lesson.objective) is expected_class
    assert (lesson.objective.weights is not None) == expects_class_weights
