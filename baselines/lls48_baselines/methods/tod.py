"""TOD, built from a description: its code and most of its hyperparameters are unpublished."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self, cast, override

import torch
from pydantic import PositiveInt, model_validator
from torch import nn

from lls48_baselines.config import Preset
from lls48_baselines.data.output_spec import Target
from lls48_baselines.methods.presets import MRTT_CONFIGS, MRTT_SCHEDULES
from lls48_baselines.methods.selfd import (
    DistillationSettings,
    create_student_stage,
    get_distillation_preset,
)
from lls48_baselines.methods.student_mrtt import build_student_and_mrtt, create_mrtt_stage
from lls48_baselines.nn.frame_model import FrameModel
from lls48_baselines.nn.mrtt import MrttConfig
from lls48_baselines.recipe import Engine, ImageMethod, Stage, TrainingData
from lls48_baselines.schedule import Schedule
from lls48_baselines.stages import Classify
from lls48_baselines.stages.frame import ClassificationLoss
from lls48_baselines.types import NamedTensors


class TeacherLoss(ClassificationLoss):
    """The classification loss, with a buffer that checkpoints the teacher's running mean."""

    def __init__(self, model: FrameModel, frame_count: int) -> None:
        super().__init__(model)
        self.mean_probabilities = nn.Buffer(torch.zeros(frame_count, model.head.out_features))


@dataclass(frozen=True, kw_only=True)
class AverageCheckpoints(Classify):
    """Trains a teacher, and outputs the `logits` of its mean probabilities over epochs."""

    kind = "AverageCheckpoints"

    first_checkpoint: int = 1
    """The first epoch to average, counted from 1."""

    @override
    def build_objective(self, model: FrameModel) -> TeacherLoss:
        return TeacherLoss(model, len(self.train.frames))

    @override
    def run(self, engine: Engine) -> NamedTensors:
        lesson = self.build_lesson(engine)
        objective = cast(TeacherLoss, lesson.objective)
        checkpoint_count = self.schedule.epochs - self.first_checkpoint + 1

        def accumulate_probabilities(completed_epochs: int) -> None:
            if completed_epochs >= self.first_checkpoint:
                logits = engine.infer(objective.model, self.train.frames)["logits"]
                mean = objective.mean_probabilities
                mean.add_(logits.sigmoid().to(mean.device) / checkpoint_count)

        engine.fit(replace(lesson, after_epoch=accumulate_probabilities))
        return {"logits": objective.mean_probabilities.logit(eps=1e-7)}


class TodSettings(DistillationSettings):
    """The settings of `tod`."""

    teachers: PositiveInt
    """Number of teachers in the ensemble. They differ in batch order and augmentation."""
    first_checkpoint: PositiveInt
    """First teacher epoch, counted from 1, whose predictions are averaged into the soft labels."""
    mrtt: MrttConfig
    """Architecture of the multi-resolution temporal transformer."""
    temporal: Schedule
    """Optimizer and learning rate schedule of the temporal transformer."""

    @model_validator(mode="after")
    def _check_first_checkpoint(self) -> Self:
        if self.first_checkpoint > self.teacher.epochs:
            raise ValueError(
                f"first_checkpoint={self.first_checkpoint} must be at most "
                f"teacher.epochs={self.teacher.epochs}"
            )
        return self


class Tod(ImageMethod[TodSettings]):
    name = "tod"
    summary = "Built from a description: SelfD with averaged teachers, then a fixed MRTT"
    paper = "Yamlahi et al., MICCAI 2025"
    causal = False
    is_from_description = True
    deviations = (
        "Built from the abstract and a figure, so it is not the authors' model.",
        "Three teachers, epochs 2 to 8, SelfD's optimizer and CurConMix+'s MRTT are our choices.",
    )

    @override
    def preset(self, preset: Preset, dataset: str, changes: Mapping[str, object]) -> TodSettings:
        shared_settings = get_distillation_preset(preset)
        teacher = shared_settings["teacher"]
        if preset == "paper":
            shared_settings["backbone"] = "swin-l"
            shared_settings["teacher"] = teacher.with_overrides({"epochs": 8})
        elif preset == "cpu":
            shared_settings["teacher"] = teacher.with_overrides({"epochs": 2, "epoch_share": 0.5})
        return TodSettings(
            **shared_settings,
            teachers=3 if preset == "paper" else 2,
            first_checkpoint=1 if preset == "cpu" else 2,
            mrtt=MRTT_CONFIGS[preset].with_overrides({"learn_gamma": False, "learn_beta": False}),
            temporal=MRTT_SCHEDULES[preset],
        )

    @override
    def stages(self, settings: TodSettings, data: TrainingData) -> list[Stage]:
        backbone = settings.encoder()
        teachers = [
            AverageCheckpoints(
                name=f"teacher-{index + 1}",
                train=data.train,
                validation=None,
                backbone=backbone,
                schedule=settings.teacher,
                prior_bias=settings.prior_bias,
                augmentation="selfd",
                first_checkpoint=settings.first_checkpoint,
            )
            for index in range(settings.teachers)
        ]
        student = create_student_stage(
            name="student", backbone=backbone, soft_labels=teachers, settings=settings, data=data
        )
        return [student, create_mrtt_stage(settings, data, student)]

    @override
    def networks(self, settings: TodSettings, target: Target) -> dict[str, nn.Module]:
        return build_student_and_mrtt(settings, target)
