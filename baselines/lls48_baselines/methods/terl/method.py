"""The settings, presets and stage graph of TERL."""

from collections.abc import Mapping
from typing import override

from torch import nn

from lls48_baselines.config import Preset
from lls48_baselines.data.output_spec import Target
from lls48_baselines.methods.presets import (
    MEDIAN_WEIGHTS_DEVIATION,
    PYRAMID_CONFIGS,
    PYRAMID_SCHEDULES,
    TINY_FRAME_SCHEDULE,
)
from lls48_baselines.methods.terl.tail_contrast import TailContrastConfig, TrainTailContrast
from lls48_baselines.nn.backbones import ImageSettings, get_backbone_info, preset_basics
from lls48_baselines.nn.frame_model import FrameModel
from lls48_baselines.nn.tcn import PyramidTcn, PyramidTcnConfig
from lls48_baselines.recipe import ImageMethod, Stage, TrainingData
from lls48_baselines.schedule import Schedule, SequenceSchedule
from lls48_baselines.stages import features_of
from lls48_baselines.stages.pyramid_tcn import TrainPyramidTcn

PAPER_BACKBONE = "swin-t"


class TerlSettings(ImageSettings):
    """The settings of `terl`."""

    train: Schedule
    """Optimizer and learning rate schedule of the frame model."""
    tail: TailContrastConfig
    """Contrastive learning on the tail (rare) triplets."""
    tcn: PyramidTcnConfig
    """Architecture of the temporal pyramid."""
    temporal: SequenceSchedule
    """Optimizer and learning rate schedule of the temporal pyramid."""
    prior_bias: bool
    """Whether each classifier's bias is initialized from the class frequencies."""


class Terl(ImageMethod[TerlSettings]):
    name = "terl"
    summary = "Tail-enhanced contrastive learning, then a temporal pyramid"
    paper = "Gui and Wang, MICCAI 2024"
    causal = False
    deviations = (
        "Corrected to the paper's figure: the triplet's own activation map, aligned views and a "
        "momentum key encoder.",
        "Head classes are the triplets above 8% of the labels, and the queue starts unlabeled.",
        "No batch is skipped, and no test frame is removed.",
        "Validation follows every epoch. At 384 pixels, `reproduce` selects the paper's "
        "ImageNet-22k-only weights.",
        MEDIAN_WEIGHTS_DEVIATION,
    )

    @override
    def preset(self, preset: Preset, dataset: str, changes: Mapping[str, object]) -> TerlSettings:
        if preset == "paper":
            backbone = get_backbone_info(str(changes.get("backbone", PAPER_BACKBONE)))
            epoch_share = 0.25 if backbone.input_size == 384 else 0.5
            schedule = Schedule.create_sgd(
                epochs=20, rate=1e-4, warmup=58, decay=0.99, batch=16, epoch_share=epoch_share
            )
        elif preset == "cpu":
            schedule = Schedule(epochs=6, batch=32, rate=1e-3, warmup_epochs=0.6, epoch_share=0.5)
        else:
            schedule = TINY_FRAME_SCHEDULE
        small_queue = TailContrastConfig(queue=1024, key_momentum=0.95)
        return TerlSettings(
            **preset_basics(preset, backbone=PAPER_BACKBONE),
            train=schedule,
            tail=TailContrastConfig() if preset == "paper" else small_queue,
            tcn=PYRAMID_CONFIGS[preset],
            temporal=PYRAMID_SCHEDULES[preset],
            prior_bias=preset != "paper",
        )

    @override
    def stages(self, settings: TerlSettings, data: TrainingData) -> list[Stage]:
        backbone = settings.encoder()
        frame_stage = TrainTailContrast(
            name="frames",
            train=data.train,
            validation=data.validation,
            backbone=backbone,
            schedule=settings.train,
            tail=settings.tail,
            prior_bias=settings.prior_bias,
        )
        train, validation = features_of("features", data, backbone, frame_stage)
        temporal_stage = TrainPyramidTcn(
            name="tcn",
            train=train,
            validation=validation,
            schedule=settings.temporal,
            network_config=settings.tcn,
            use_class_weights=True,
            prior_bias=settings.prior_bias,
        )
        return [frame_stage, temporal_stage]

    @override
    def networks(self, settings: TerlSettings, target: Target) -> dict[str, nn.Module]:
        frame_model = FrameModel(settings.encoder().without_weights(), target.outputs)
        return {
            "frames": frame_model,
            "tcn": PyramidTcn(frame_model.encoder.num_features, target.outputs, settings.tcn),
        }
