"""The settings, presets and stage graphs of CurConMix and CurConMix+."""

from collections.abc import Mapping
from typing import Any, Self, override

from pydantic import NonNegativeFloat, model_validator
from torch import nn

from lls48.datasets.catalog import LLS48
from lls48_baselines.config import Preset
from lls48_baselines.data.output_spec import Target
from lls48_baselines.methods.curconmix.pretraining import PretrainSchedule, create_pretrain_stage
from lls48_baselines.methods.presets import MRTT_CONFIGS, MRTT_SCHEDULES, TINY_FRAME_SCHEDULE
from lls48_baselines.methods.student_mrtt import build_student_and_mrtt, create_mrtt_stage
from lls48_baselines.nn.backbones import ImageSettings, get_backbone_info, preset_basics
from lls48_baselines.nn.frame_model import FrameModel
from lls48_baselines.nn.mrtt import MrttConfig
from lls48_baselines.recipe import ImageMethod, Stage, TrainingData
from lls48_baselines.schedule import Schedule
from lls48_baselines.stages import Classify, Extract

PAPER = "Jeon et al., CurConMix+"
DEVIATIONS = (
    "Epochs are selected on validation cases, not on the test fold.",
    "Every batch is used, for half the authors' epochs; their code discards half of the batches.",
)
SWIN_LARGE_ARCHITECTURES = frozenset(
    {"swin_large_patch4_window7_224", "swin_large_patch4_window12_384"}
)


class CurConMixSettings(ImageSettings):
    """The settings of `curconmix`."""

    pretrain: PretrainSchedule
    """Contrastive pretraining of the teacher's backbone."""
    teacher: Schedule
    """Optimizer and learning rate schedule of the teacher."""
    student: Schedule
    """Optimizer and learning rate schedule of the student."""
    input_mixup: NonNegativeFloat = 0.4
    """Mixup alpha for the images of the teacher and the student. 0 disables mixup."""
    prior_bias: bool = False
    """Whether each classifier's bias is initialized from the class frequencies. The paper does
    not do this."""

    @model_validator(mode="after")
    def _check_curriculum_length(self) -> Self:
        if 0 < self.pretrain.epochs < len(self.pretrain.curriculum):
            raise ValueError(
                f"pretrain.epochs={self.pretrain.epochs} must be 0, or at least the length of "
                f"pretrain.curriculum, {len(self.pretrain.curriculum)}"
            )
        return self


class CurConMixPlusSettings(CurConMixSettings):
    """The settings of `curconmix-plus`."""

    mrtt: MrttConfig
    """Architecture of the multi-resolution temporal transformer."""
    temporal: Schedule
    """Optimizer and learning rate schedule of the temporal transformer."""


def _get_frame_model_preset(preset: Preset, dataset: str) -> dict[str, Any]:
    if preset == "paper":
        # The authors step on every second batch for 20 and 40 epochs: as many updates as these.
        return preset_basics(preset) | {
            "pretrain": PretrainSchedule(epochs=7 if dataset == LLS48.name else 3),
            "teacher": Schedule(epochs=10),
            "student": Schedule(epochs=20),
        }
    if preset == "cpu":
        return preset_basics(preset) | {
            "pretrain": PretrainSchedule(batch=32, max_steps=20),
            "teacher": Schedule(epochs=3, batch=32, rate=1e-3, warmup_epochs=0.3),
            "student": Schedule(epochs=4, batch=32, rate=1e-3, warmup_epochs=0.3),
            "prior_bias": True,
        }
    return preset_basics(preset) | {
        "pretrain": PretrainSchedule(
            batch=32, rate=1e-3, max_steps=4, hidden=64, pool=128, negatives=15
        ),
        "teacher": TINY_FRAME_SCHEDULE,
        "student": TINY_FRAME_SCHEDULE,
        "prior_bias": True,
    }


def _get_paper_mrtt_config(dataset: str, backbone: object) -> MrttConfig:
    """The paper adds a fourth pathway for Swin-L on LLS48, and for other backbones elsewhere."""
    is_swin_large = (
        backbone is not None
        and get_backbone_info(str(backbone)).architecture in SWIN_LARGE_ARCHITECTURES
    )
    has_fourth_pathway = is_swin_large if dataset == LLS48.name else not is_swin_large
    return MrttConfig(strides=(4, 5, 6, 7)) if has_fourth_pathway else MRTT_CONFIGS["paper"]


def _create_student_stage(settings: CurConMixSettings, data: TrainingData) -> Classify:
    backbone = settings.encoder()
    pretrain = None
    if settings.pretrain.epochs:
        pretrain = create_pretrain_stage(data.train, backbone, settings.pretrain)
    teacher = Classify(
        name="teacher",
        train=data.train,
        validation=data.validation,
        backbone=backbone,
        schedule=settings.teacher,
        prior_bias=settings.prior_bias,
        mixup=settings.input_mixup,
        initial_encoder=pretrain,
    )
    soft_labels = Extract(
        name="soft-labels", frames=data.train.frames, backbone=backbone, classifier=teacher
    )
    # The student starts from the backbone's initial weights, not from the pretrained encoder.
    return Classify(
        name="student",
        train=data.train,
        validation=data.validation,
        backbone=backbone,
        schedule=settings.student,
        prior_bias=settings.prior_bias,
        mixup=settings.input_mixup,
        soft_labels=(soft_labels,),
    )


class CurConMix(ImageMethod[CurConMixSettings]):
    name = "curconmix"
    summary = "Curriculum contrastive pretraining, then self-distillation with mixup"
    causal = True
    paper = PAPER
    deviations = DEVIATIONS

    @override
    def preset(
        self, preset: Preset, dataset: str, changes: Mapping[str, object]
    ) -> CurConMixSettings:
        return CurConMixSettings(**_get_frame_model_preset(preset, dataset))

    @override
    def stages(self, settings: CurConMixSettings, data: TrainingData) -> list[Stage]:
        return [_create_student_stage(settings, data)]

    @override
    def networks(self, settings: CurConMixSettings, target: Target) -> dict[str, nn.Module]:
        return {"student": FrameModel(settings.encoder().without_weights(), target.outputs)}


class CurConMixPlus(ImageMethod[CurConMixPlusSettings]):
    name = "curconmix-plus"
    summary = "CurConMix, then a multi-resolution transformer over whole procedures"
    causal = False
    paper = PAPER
    deviations = DEVIATIONS

    @override
    def preset(
        self, preset: Preset, dataset: str, changes: Mapping[str, object]
    ) -> CurConMixPlusSettings:
        mrtt_config = MRTT_CONFIGS[preset]
        if preset == "paper":
            mrtt_config = _get_paper_mrtt_config(dataset, changes.get("backbone"))
        return CurConMixPlusSettings(
            **_get_frame_model_preset(preset, dataset),
            mrtt=mrtt_config,
            temporal=MRTT_SCHEDULES[preset],
        )

    @override
    def stages(self, settings: CurConMixPlusSettings, data: TrainingData) -> list[Stage]:
        student = _create_student_stage(settings, data)
        return [student, create_mrtt_stage(settings, data, student)]

    @override
    def networks(self, settings: CurConMixPlusSettings, target: Target) -> dict[str, nn.Module]:
        return build_student_and_mrtt(settings, target)
