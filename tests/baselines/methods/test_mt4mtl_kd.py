import math

import pytest
import torch

from lls48_baselines.data.labels import FrameLabels
from lls48_baselines.methods.mt4mtl_kd.frame_teacher import FrameTeacher
from lls48_baselines.methods.mt4mtl_kd.student import DistillationLoss, soft_label_loss
from lls48_baselines.methods.mt4mtl_kd.temporal_teacher import MsTct
from lls48_baselines.nn.frame_model import FrameModel
from tests.support.methods import TINY_BACKBONE, get_paper_settings
from tests.support.training import count_parameters


@pytest.mark.slow
def test_teachers_have_the_published_parameter_counts():
    settings = get_paper_settings("mt4mtl-kd")
    backbone = settings.teacher.encoder().without_weights()
    with torch.device("meta"):
        frame_teacher = FrameTeacher(backbone, 6, settings.queries)
        temporal_teacher = MsTct(1536, 6, settings.mstct)
    assert count_parameters(frame_teacher) == 301_437_492 + 3073 * 6
    assert count_parameters(temporal_teacher) == 59_975_904 + 513 * 6


def test_feature_loss_distributes_the_students_channels_among_teachers(dataset):
    model = FrameModel(TINY_BACKBONE, num_outputs=25).eval()
    objective = DistillationLoss(model, FrameLabels(dataset), teacher_dim=6)
    teacher_features = torch.randn(3, 6)
    batch = {
        "images": torch.rand(1, 48, 48, 3) * 255,
        "targets": torch.zeros(1, 25),
        "teacher_features": teacher_features[None],
        "teacher_logits": torch.randn(1, 13),
    }
    (features,) = model(batch["images"])["features"]
    weights = [
        (features * projection(teacher).sum() / len(features) ** 0.5).exp()
        for projection, teacher in zip(objective.teacher_to_student, teacher_features, strict=True)
    ]
    teachers = zip(objective.student_to_teacher, weights, teacher_features, strict=True)
    errors = [
        (projection(features * weight / sum(weights)) - teacher).square().mean()
        for projection, weight, teacher in teachers
    ]
    torch.testing.assert_close(objective(batch, epoch=0)["features"], sum(errors) / 3)


def test_soft_label_loss_applies_a_sigmoid_to_the_teachers_logits():
    probability = 1 / (1 + math.exp((0.5 - 1) / 4))
    divergence = sum(p * math.log(2 * p) for p in (probability, 1 - probability))
    loss = soft_label_loss(torch.zeros(1, 2), torch.tensor([[30.0, 0]]))
    assert loss == pytest.approx(16 * divergence, abs=1e-5)
