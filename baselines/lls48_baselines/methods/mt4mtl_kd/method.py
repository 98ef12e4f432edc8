"""The settings, presets and stage graph of MT4MTL-KD."""

from collections.abc import Mapping
from typing import Any, Self, override

from pydantic import model_validator
from torch import nn

from lls48.frames.resize import FrameSize
from lls48_baselines.config import Preset
from lls48_baselines.data.output_spec import Target
from lls48_baselines.methods.mt4mtl_kd.frame_teacher import QueryDecoderConfig, TrainFrameTeacher
from lls48_baselines.methods.mt4mtl_kd.student import TrainStudent
from lls48_baselines.methods.mt4mtl_kd.temporal_teacher import MsTctConfig, TrainTemporalTeacher
from lls48_baselines.methods.presets import (
    MEDIAN_WEIGHTS_DEVIATION,
    PYRAMID_CONFIGS,
    PYRAMID_SCHEDULES,
    TINY_FRAME_SCHEDULE,
)
from lls48_baselines.nn.backbones import (
    BackboneSettings,
    ImageSettings,
    get_preset_backbone,
    preset_basics,
)
from lls48_baselines.nn.frame_model import FrameModel
from lls48_baselines.nn.tcn import PyramidTcn, PyramidTcnConfig
from lls48_baselines.recipe import ImageMethod, Stage, TrainingData
from lls48_baselines.schedule import Schedule, SequenceSchedule
from lls48_baselines.stages import FeatureSet, features_of
from lls48_baselines.stages.pyramid_tcn import TrainPyramidTcn
from lls48_baselines.types import ACTION_HEADS

_PRESETS: dict[Preset, dict[str, Any]] = {
    "paper": {
        "teacher": BackboneSettings(backbone="swin_large_patch4_window12_384.ms_in22k"),
        "queries": QueryDecoderConfig(),
        "frame_teachers": Schedule.create_sgd(
            epochs=100, rate=1e-4, warmup=58, decay=0.99, batch=16
        ),
        "mstct": MsTctConfig(),
        "temporal_teachers": Schedule.create_sgd(
            epochs=2000, rate=0.1, warmup=500, decay=0.999, batch=31
        ),
        "student": Schedule.create_sgd(epochs=200, rate=0.01, warmup=58, decay=0.99, batch=8),
    },
    "cpu": {
        "teacher": get_preset_backbone("cpu"),
        "queries": QueryDecoderConfig(width=128, feed_forward=256),
        "frame_teachers": Schedule(
            epochs=1, batch=16, rate=5e-4, warmup_epochs=0.1, epoch_share=0.6
        ),
        "mstct": MsTctConfig(widths=(32, 48), mixed=64),
        "temporal_teachers": Schedule(epochs=100, batch=31, rate=2e-3),
        "student": Schedule(epochs=3, batch=32, rate=1e-3, warmup_epochs=0.3),
    },
    "tiny": {
        "teacher": get_preset_backbone("tiny"),
        "queries": QueryDecoderConfig(width=16, feed_forward=16),
        "frame_teachers": TINY_FRAME_SCHEDULE,
        "mstct": MsTctConfig(widths=(8, 8), mixed=8),
        "temporal_teachers": Schedule(epochs=8, batch=31, rate=2e-3),
        "student": TINY_FRAME_SCHEDULE,
    },
}


class Mt4mtlKdSettings(ImageSettings):
    """The settings of `mt4mtl-kd`. `backbone` is the student's."""

    teacher: BackboneSettings
    """Backbone of the frame teachers."""
    queries: QueryDecoderConfig
    """Architecture of the frame teachers' transformer decoder."""
    frame_teachers: Schedule
    """Optimizer and learning rate schedule of each frame teacher."""
    mstct: MsTctConfig
    """Architecture of the temporal teachers (MS-TCT)."""
    temporal_teachers: Schedule
    """Optimizer and learning rate schedule of each temporal teacher."""
    student: Schedule
    """Optimizer and learning rate schedule of the student's frame model."""
    tcn: PyramidTcnConfig
    """Architecture of the student's temporal pyramid."""
    temporal: SequenceSchedule
    """Optimizer and learning rate schedule of the student's temporal pyramid."""
    prior_bias: bool
    """Whether the biases of the student's classifiers are initialized from class frequencies."""

    @model_validator(mode="after")
    def _check_single_frame_backbones(self) -> Self:
        if self.encoder().window_length > 1 or self.teacher.encoder().window_length > 1:
            raise ValueError(
                f"backbone={self.backbone!r} and teacher.backbone={self.teacher.backbone!r} must "
                "both take single frames"
            )
        return self


class Mt4mtlKd(ImageMethod[Mt4mtlKdSettings]):
    name = "mt4mtl-kd"
    summary = "Three component teachers distilled into a ResNet-18, then a temporal pyramid"
    paper = "Gui et al., IEEE TMI 2024"
    causal = False
    deviations = (
        "Only the direction with a published script: Swin-L teachers and a ResNet-18 student.",
        "Windows shrink to the length of the batch's shortest video.",
        "Validation follows every epoch.",
        MEDIAN_WEIGHTS_DEVIATION,
    )

    @override
    def preset(
        self, preset: Preset, dataset: str, changes: Mapping[str, object]
    ) -> Mt4mtlKdSettings:
        return Mt4mtlKdSettings(
            **preset_basics(preset, backbone="resnet18.tv_in1k", size=(256, 448)),
            **_PRESETS[preset],
            tcn=PYRAMID_CONFIGS[preset].with_overrides({"masked": 0.25}),
            temporal=PYRAMID_SCHEDULES[preset],
            prior_bias=preset != "paper",
        )

    @override
    def stages(self, settings: Mt4mtlKdSettings, data: TrainingData) -> list[Stage]:
        student = _create_student_stage(settings, data)
        train, validation = features_of("features", data, settings.encoder(), student)
        temporal_stage = TrainPyramidTcn(
            name="tcn",
            train=train,
            validation=validation,
            schedule=settings.temporal,
            network_config=settings.tcn,
            use_class_weights=False,
            prior_bias=settings.prior_bias,
        )
        return [student, temporal_stage]

    @override
    def get_training_frame_sizes(self, settings: Mt4mtlKdSettings) -> list[FrameSize]:
        return [self.get_frame_size(settings), settings.teacher.encoder().size]

    @override
    def networks(self, settings: Mt4mtlKdSettings, target: Target) -> dict[str, nn.Module]:
        student = FrameModel(settings.encoder().without_weights(), target.outputs)
        return {
            "student": student,
            "tcn": PyramidTcn(student.encoder.num_features, target.outputs, settings.tcn),
        }


def _create_student_stage(settings: Mt4mtlKdSettings, data: TrainingData) -> TrainStudent:
    frame_teachers = tuple(
        TrainFrameTeacher(
            name=f"frame-teacher-{component}",
            train=data.train,
            validation=data.validation,
            backbone=settings.teacher.encoder(),
            schedule=settings.frame_teachers,
            component=component,
            network_config=settings.queries,
        )
        for component in ACTION_HEADS[1:]
    )
    temporal_teachers = tuple(
        TrainTemporalTeacher(
            name=f"temporal-teacher-{frame_teacher.component}",
            train=FeatureSet(stage=frame_teacher, examples=data.train),
            validation=None,
            schedule=settings.temporal_teachers,
            component=frame_teacher.component,
            network_config=settings.mstct,
        )
        for frame_teacher in frame_teachers
    )
    return TrainStudent(
        name="student",
        train=data.train,
        validation=data.validation,
        backbone=settings.encoder(),
        schedule=settings.student,
        frame_teachers=frame_teachers,
        temporal_teachers=temporal_teachers,
        prior_bias=settings.prior_bias,
    )
