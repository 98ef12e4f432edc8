"""The student, which learns from the labels and from the teachers' features and logits."""

import math
from dataclasses import dataclass
from typing import override

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lls48_baselines.data.class_weights import compute_positive_weights
from lls48_baselines.data.labels import FrameLabels
from lls48_baselines.nn.frame_model import FrameModel
from lls48_baselines.nn.losses import action_head_losses
from lls48_baselines.nn.precision import disable_autocast
from lls48_baselines.recipe import Engine, Objective, Stage
from lls48_baselines.stages import OnFrames
from lls48_baselines.types import IndexArray, NamedTensors

TEMPERATURE = 4
TEACHER_COUNT = 3
"""One teacher each for instruments, verbs and targets."""


def soft_label_loss(student_logits: Tensor, teacher_logits: Tensor) -> Tensor:
    """Return the KL divergence of the student's softened distribution from the teacher's.

    As in the published code, the teacher's logits pass through a sigmoid before the softmax, which
    makes its distribution nearly uniform.
    """
    teacher_probabilities = (teacher_logits.sigmoid() / TEMPERATURE).softmax(1)
    student_log_probabilities = (student_logits / TEMPERATURE).log_softmax(1)
    divergence = functional.kl_div(
        student_log_probabilities, teacher_probabilities, reduction="batchmean"
    )
    return TEMPERATURE**2 * divergence


class DistillationLoss(Objective):
    """The weighted BCE of the labels, a feature imitation loss and a soft-label loss."""

    def __init__(self, model: FrameModel, labels: FrameLabels, teacher_dim: int) -> None:
        super().__init__(model)
        student_dim = model.encoder.num_features
        self.head_sizes = labels.target.head_sizes
        self.weights = nn.Buffer(compute_positive_weights(labels, "fixed"))
        self.teacher_to_student = nn.ModuleList(
            nn.Linear(teacher_dim, student_dim) for _ in range(TEACHER_COUNT)
        )
        self.student_to_teacher = nn.ModuleList(
            nn.Linear(student_dim, teacher_dim) for _ in range(TEACHER_COUNT)
        )

    @override
    def forward(self, batch: NamedTensors, epoch: int) -> NamedTensors:
        outputs = self.model(batch["images"])
        teacher_features = batch["teacher_features"]
        with disable_autocast(teacher_features.device):
            imitated_features = self._imitate_teachers(outputs["features"], teacher_features)
        student_logits = outputs["logits"].split(self.head_sizes, 1)[1:]
        teacher_logits = batch["teacher_logits"].split(self.head_sizes[1:], 1)
        losses = action_head_losses(
            outputs["logits"], batch["targets"], self.weights, self.head_sizes
        )
        losses["features"] = functional.mse_loss(imitated_features, teacher_features)
        soft_losses = list(map(soft_label_loss, student_logits, teacher_logits))
        losses["soft"] = torch.stack(soft_losses).mean()
        return losses

    def _imitate_teachers(self, features: Tensor, teacher_features: Tensor) -> Tensor:
        """Predict the `[batch, teachers, teacher_dim]` features from the student's."""
        teacher_sums = [
            projection(teacher_features[:, index]).sum(1)
            for index, projection in enumerate(self.teacher_to_student)
        ]
        scores = torch.stack(teacher_sums, 1)[..., None] * features[:, None]
        # The softmax distributes each of the student's channels among the teachers.
        attention = (scores / math.sqrt(features.shape[1])).softmax(1)
        predictions = [
            projection(features * attention[:, index])
            for index, projection in enumerate(self.student_to_teacher)
        ]
        return torch.stack(predictions, 1)


@dataclass(frozen=True, kw_only=True)
class TrainStudent(OnFrames):
    """Trains a `FrameModel` with `DistillationLoss`, and outputs its weights."""

    kind = "TrainStudent"

    frame_teachers: tuple[Stage, ...]
    """For each component, the stage that outputs the `features` to imitate."""
    temporal_teachers: tuple[Stage, ...]
    """For each component, the stage that outputs the `logits` to imitate."""
    prior_bias: bool

    @override
    def run(self, engine: Engine) -> NamedTensors:
        teacher_features = torch.stack(
            [engine.output(teacher)["features"] for teacher in self.frame_teachers], 1
        )
        teacher_logits = torch.cat(
            [engine.output(teacher)["logits"] for teacher in self.temporal_teachers], 1
        )
        labels = self.train.labels
        model = FrameModel(self.backbone, labels.target.outputs)
        if self.prior_bias:
            model.head.init_prior_bias(labels.build_targets())

        def load_teacher_outputs(rows: IndexArray, rng: np.random.Generator) -> NamedTensors:
            return {
                "teacher_features": teacher_features[rows],
                "teacher_logits": teacher_logits[rows],
            }

        objective = DistillationLoss(model, labels, teacher_dim=teacher_features.shape[2])
        lesson = self.lesson(
            engine, objective, "rendezvous", load_extra_inputs=load_teacher_outputs
        )
        return engine.fit(lesson)
