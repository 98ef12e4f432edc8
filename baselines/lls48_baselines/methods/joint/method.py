"""The settings, presets and stage graph of `joint`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, override

from torch import Tensor, nn

from lls48_baselines.config import Preset
from lls48_baselines.data.frames import FrameSequence, LabeledFrames
from lls48_baselines.data.output_spec import Target
from lls48_baselines.methods.joint.postprocessor import PostprocessConfig, Postprocessor
from lls48_baselines.methods.joint.stages import (
    ExtractFeatureMaps,
    FitPostprocessor,
    JointSchedule,
    TrainEndToEnd,
    TrainHead,
)
from lls48_baselines.nn.backbones import BackboneSpec, ImageSettings, preset_basics
from lls48_baselines.nn.feature_map_model import FeatureMapHeadConfig, FeatureMapModel
from lls48_baselines.recipe import ImageMethod, InferenceRuntime, Predictor, Stage, TrainingData
from lls48_baselines.types import ALL_LEVELS

# Stage names are stored in runs and seed training, so they cannot change.
FRAME_STAGE_NAME = "frames"
POSTPROCESSOR_STAGE_NAME = "course"

_SCHEDULES: dict[Preset, JointSchedule] = {
    "paper": JointSchedule(epochs=8, rate=1e-3, weight_decay=0.05, warmup_epochs=0.5),
    "cpu": JointSchedule(epochs=10, batch=32, rate=2e-3, weight_decay=0.05, warmup_epochs=1),
    "tiny": JointSchedule(epochs=4, batch=32, rate=1e-2, backbone_share=0.5, max_steps=20),
}


class JointSettings(ImageSettings):
    """The settings of `joint`."""

    frozen: bool
    """Whether to freeze the whole backbone, and train only the head on cached feature maps of
    unaugmented frames."""
    causal: bool = False
    """Whether post-processing uses only past frames, as online (real-time) inference requires."""
    head: FeatureMapHeadConfig
    """Architecture of the classification head."""
    train: JointSchedule
    """Optimizer and learning rate schedule of the frame model."""
    read: PostprocessConfig = PostprocessConfig()
    """Post-processing: temporal smoothing, HMM decoding and triplet rescoring."""


@dataclass(frozen=True)
class JointPredictor:
    """Applies the frame model, and then the postprocessor."""

    frame_model: FeatureMapModel
    postprocessor: Postprocessor

    def predict_logits(self, frames: FrameSequence, runtime: InferenceRuntime) -> Tensor:
        frame_logits = runtime.infer(self.frame_model, frames)["logits"]
        return self.postprocessor.forward(frame_logits, frames)


class Joint(ImageMethod[JointSettings]):
    name = "joint"
    summary = "One network for every level, decoded offline or, with causal=true, online"
    levels = ALL_LEVELS
    together = True
    causal = False
    deviations = ("It has no paper, and its paper preset is untested on the full datasets.",)

    @override
    def is_causal(self, settings: JointSettings) -> bool:
        return settings.causal

    @override
    def preset(self, preset: Preset, dataset: str, changes: Mapping[str, object]) -> JointSettings:
        tiny_head = FeatureMapHeadConfig(width=64, dropout=0)
        return JointSettings(
            **preset_basics(preset),
            frozen=preset == "cpu",
            head=tiny_head if preset == "tiny" else FeatureMapHeadConfig(),
            train=_SCHEDULES[preset],
        )

    @override
    def stages(self, settings: JointSettings, data: TrainingData) -> list[Stage]:
        postprocessor = FitPostprocessor(
            name=POSTPROCESSOR_STAGE_NAME,
            train=data.full_train,
            levels=tuple(target.level for target in data.train.labels.target.each),
            config=settings.read,
            causal=settings.causal,
        )
        return [_create_frame_stage(settings, data), postprocessor]

    @override
    def networks(self, settings: JointSettings, target: Target) -> dict[str, nn.Module]:
        backbone = settings.encoder().without_weights()
        return {
            FRAME_STAGE_NAME: FeatureMapModel(backbone, target.total_output_count, settings.head),
            POSTPROCESSOR_STAGE_NAME: Postprocessor(target, settings.read, causal=settings.causal),
        }

    @override
    def build_predictor(self, networks: list[Any]) -> Predictor:
        frame_model, postprocessor = networks
        return JointPredictor(frame_model, postprocessor)


def _create_frame_stage(settings: JointSettings, data: TrainingData) -> Stage:
    backbone = settings.encoder()
    if not settings.frozen:
        return TrainEndToEnd(
            name=FRAME_STAGE_NAME,
            train=data.train,
            validation=data.validation,
            backbone=backbone,
            schedule=settings.train,
            head_config=settings.head,
        )
    return TrainHead(
        name=FRAME_STAGE_NAME,
        train=data.train,
        validation=data.validation,
        backbone=backbone,
        schedule=settings.train,
        head_config=settings.head,
        train_maps=_create_map_stages(data.train, backbone),
        validation_maps=_create_map_stages(data.validation, backbone) if data.validation else (),
    )


def _create_map_stages(
    examples: LabeledFrames, backbone: BackboneSpec
) -> tuple[ExtractFeatureMaps, ...]:
    return tuple(
        ExtractFeatureMaps(name="maps", frames=case_frames, backbone=backbone)
        for case_frames in examples.frames.split_by_case()
    )
