"""SelfD: self-distillation, in which a student learns only from a teacher's probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, override

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from lls48.frames.resize import FrameSize
from lls48_baselines.config import CommaSeparatedTuple, Preset
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.data.output_spec import Target
from lls48_baselines.methods.presets import FINETUNE_SCHEDULES, TINY_FRAME_SCHEDULE
from lls48_baselines.nn.backbones import (
    BackboneSettings,
    BackboneSpec,
    ImageSettings,
    get_preset_backbone,
    preset_basics,
)
from lls48_baselines.nn.frame_model import FrameModel
from lls48_baselines.recipe import (
    ImageMethod,
    InferenceRuntime,
    Predictor,
    Stage,
    TrainingData,
    TwoStagePredictor,
)
from lls48_baselines.schedule import Schedule
from lls48_baselines.stages import Classify, Extract

EnsembleMember = Literal["plain", "large", "phases"]


class DistillationSettings(ImageSettings):
    """The settings that SelfD and TOD share."""

    teacher: Schedule
    """Optimizer and learning rate schedule of each teacher."""
    student: Schedule
    """Optimizer and learning rate schedule of the student."""
    smoothing: float = Field(default=0, ge=0, lt=1)
    """Label smoothing of the student's soft labels. The authors' optional value is 0.1."""
    prior_bias: bool
    """Whether each classifier's bias is initialized from the class frequencies."""


def get_distillation_preset(preset: Preset) -> dict[str, Any]:
    """Return the keyword arguments of `DistillationSettings` for a preset."""
    if preset == "paper":
        # The authors sum the loss over a batch of 64, with a weight decay of 1e-6.
        student = Schedule(epochs=40, optimiser="adam", weight_decay=1e-6 / 64)
        teacher = student.model_copy(update={"epochs": 3})
    elif preset == "cpu":
        student = FINETUNE_SCHEDULES["cpu"]
        teacher = student.model_copy(update={"epochs": 2})
    else:
        student = teacher = TINY_FRAME_SCHEDULE
    return {
        **preset_basics(preset),
        "teacher": teacher,
        "student": student,
        "prior_bias": preset != "paper",
    }


def create_student_stage(
    *,
    name: str,
    backbone: BackboneSpec,
    soft_labels: Sequence[Stage],
    settings: DistillationSettings,
    data: TrainingData,
) -> Classify:
    """Create a student, which starts from the backbone's initial weights and sees no labels."""
    return Classify(
        name=name,
        train=data.train,
        validation=data.validation,
        backbone=backbone,
        schedule=settings.student,
        prior_bias=settings.prior_bias,
        augmentation="selfd",
        soft_labels=tuple(soft_labels),
        label_smoothing=settings.smoothing,
    )


class SelfDSettings(DistillationSettings):
    """The settings of `selfd`."""

    members: CommaSeparatedTuple[EnsembleMember] = ("plain",)
    """Ensemble members: `plain`, `large` (a larger backbone) and `phases` (which also learns the
    dataset's coarsest level). The paper's ensemble has all three."""
    large: BackboneSettings
    """Backbone of the ensemble member `large`."""

    @model_validator(mode="after")
    def _check_window_lengths(self) -> Self:
        if (
            "large" in self.members
            and self.large.encoder().window_length != self.encoder().window_length
        ):
            raise ValueError(
                f"backbone={self.backbone!r} and large.backbone={self.large.backbone!r} must "
                "both take clips, or both take single frames"
            )
        return self

    def get_member_backbone(self, member: EnsembleMember) -> BackboneSpec:
        """Return the backbone of one ensemble member's teacher and student."""
        return self.large.encoder() if member == "large" else self.encoder()


@dataclass(frozen=True)
class EnsemblePredictor:
    """Predicts the mean of its members' logits, which ranks frames as the authors' sum does."""

    members: Sequence[FrameModel]

    def predict_logits(self, frames: FrameSequence, runtime: InferenceRuntime) -> Tensor:
        shared_output_count = min(member.head.out_features for member in self.members)
        member_logits = []
        for member in self.members:
            outputs = runtime.infer(member, frames.with_size(member.encoder.backbone.size))
            member_logits.append(outputs["logits"][:, :shared_output_count])
        return torch.stack(member_logits).mean(0)


class SelfD(ImageMethod[SelfDSettings]):
    name = "selfd"
    summary = "Self-distillation of a Swin transformer, alone or as an ensemble of three"
    paper = "Yamlahi et al., MICCAI 2023"
    causal = True
    deviations = (
        "The student's epoch is selected on validation cases, not on the test fold.",
        "Every batch is used; the authors' later code discards half.",
        "The member `phases` uses steps on LLS48, and is a second `plain` on data without either.",
    )

    @override
    def preset(self, preset: Preset, dataset: str, changes: Mapping[str, object]) -> SelfDSettings:
        large_backbones = {"paper": "swin-l", "cpu": "resnet-50", "tiny": "test_resnet"}
        return SelfDSettings(
            **get_distillation_preset(preset),
            large=get_preset_backbone(preset, large_backbones[preset]),
        )

    @override
    def stages(self, settings: SelfDSettings, data: TrainingData) -> list[Stage]:
        return [_create_member_stage(member, settings, data) for member in settings.members]

    @override
    def networks(self, settings: SelfDSettings, target: Target) -> dict[str, nn.Module]:
        networks: dict[str, nn.Module] = {}
        for member in settings.members:
            num_outputs = target.outputs
            if member == "phases" and target.coarsest_target:
                num_outputs += target.coarsest_target.num_classes
            backbone = settings.get_member_backbone(member).without_weights()
            networks[f"{member}-student"] = FrameModel(backbone, num_outputs)
        return networks

    @override
    def get_frame_size(self, settings: SelfDSettings) -> FrameSize:
        return settings.get_member_backbone(settings.members[0]).size

    @override
    def get_extra_frame_sizes(self, settings: SelfDSettings) -> list[FrameSize]:
        return [settings.get_member_backbone(member).size for member in settings.members]

    @override
    def build_predictor(self, networks: list[Any]) -> Predictor:
        return EnsemblePredictor(networks) if len(networks) > 1 else TwoStagePredictor(networks[0])


def _create_member_stage(
    member: EnsembleMember, settings: SelfDSettings, data: TrainingData
) -> Classify:
    backbone = settings.get_member_backbone(member)
    teacher = Classify(
        name=f"{member}-teacher",
        train=data.train,
        validation=None,
        backbone=backbone,
        schedule=settings.teacher,
        prior_bias=settings.prior_bias,
        augmentation="selfd",
        auxiliary_labels=data.train.labels.coarsest_labels if member == "phases" else None,
    )
    soft_labels = Extract(
        name=f"{member}-soft-labels",
        frames=data.train.frames.with_size(backbone.size),
        backbone=backbone,
        classifier=teacher,
    )
    return create_student_stage(
        name=f"{member}-student",
        backbone=backbone,
        soft_labels=[soft_labels],
        settings=settings,
        data=data,
    )
