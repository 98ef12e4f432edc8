"""Fine-tuning: a baseline that trains the frame model on the labels."""

from collections.abc import Mapping
from typing import override

from torch import nn

from lls48_baselines.config import Preset
from lls48_baselines.data.output_spec import Target
from lls48_baselines.methods.presets import FINETUNE_SCHEDULES
from lls48_baselines.nn.backbones import BackboneSpec, ImageSettings, preset_basics
from lls48_baselines.nn.frame_model import FrameModel
from lls48_baselines.recipe import ImageMethod, Stage, TrainingData
from lls48_baselines.schedule import Schedule
from lls48_baselines.stages import Classify
from lls48_baselines.types import ALL_LEVELS


def create_finetune_stage(
    data: TrainingData, backbone: BackboneSpec, schedule: Schedule
) -> Classify:
    """Create the stage `finetune`, which is also the first stage of every workflow method."""
    return Classify(
        name="finetune",
        train=data.train,
        validation=data.validation,
        backbone=backbone,
        schedule=schedule,
        prior_bias=True,
    )


class FinetuneSettings(ImageSettings):
    """The settings of `finetune`."""

    train: Schedule
    """Optimizer and learning rate schedule of the frame model."""


class Finetune(ImageMethod[FinetuneSettings]):
    name = "finetune"
    summary = "The frame model, trained on the labels with augmentation"
    levels = ALL_LEVELS
    causal = True

    @override
    def preset(
        self, preset: Preset, dataset: str, changes: Mapping[str, object]
    ) -> FinetuneSettings:
        return FinetuneSettings(**preset_basics(preset), train=FINETUNE_SCHEDULES[preset])

    @override
    def stages(self, settings: FinetuneSettings, data: TrainingData) -> list[Stage]:
        return [create_finetune_stage(data, settings.encoder(), settings.train)]

    @override
    def networks(self, settings: FinetuneSettings, target: Target) -> dict[str, nn.Module]:
        return {"finetune": FrameModel(settings.encoder().without_weights(), target.outputs)}
