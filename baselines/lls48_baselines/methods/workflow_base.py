"""The base class of step, task and phase methods: a frame encoder, then a causal temporal model."""

from abc import abstractmethod
from typing import Any, override

from torch import nn

from lls48_baselines.config import Preset
from lls48_baselines.data.output_spec import Target
from lls48_baselines.methods.finetune import create_finetune_stage
from lls48_baselines.methods.presets import FINETUNE_SCHEDULES, SHORT_SEQUENCE_SCHEDULES
from lls48_baselines.nn.backbones import FeatureSettings, preset_basics
from lls48_baselines.nn.frame_model import FrameModel
from lls48_baselines.recipe import ImageMethod, Stage, TrainingData
from lls48_baselines.schedule import Schedule, SequenceSchedule
from lls48_baselines.stages import FeatureSet, features_of


class WorkflowSettings(FeatureSettings):
    """The settings that every workflow method has."""

    train: Schedule
    """Optimizer and learning rate schedule for fine-tuning the backbone."""
    temporal: SequenceSchedule
    """Optimizer and learning rate schedule of the final temporal model."""


def get_workflow_preset(preset: Preset, **paper_overrides: Any) -> dict[str, Any]:
    """Return the keyword arguments of `WorkflowSettings` for a preset.

    Args:
        preset: The preset's name.
        **paper_overrides: Settings for the `paper` preset only. They must include `temporal`.
    """
    settings = preset_basics(preset) | {"train": FINETUNE_SCHEDULES[preset]}
    if preset == "paper":
        return settings | {"backbone": "resnet-50"} | paper_overrides
    if preset == "cpu":
        # A backbone that fits its training frames leaves the temporal model no errors to correct.
        settings["train"] = FINETUNE_SCHEDULES[preset].with_overrides({"epochs": 2})
    return settings | {"temporal": SHORT_SEQUENCE_SCHEDULES[preset]}


class WorkflowMethod[SettingsT: WorkflowSettings](ImageMethod[SettingsT]):
    """Fine-tunes or loads an encoder, extracts its features, and trains a temporal model on them.

    A subclass implements `preset`, `build_temporal_network` and `create_temporal_stage`.
    """

    levels = ("phase", "step", "task")
    causal = True

    @abstractmethod
    def build_temporal_network(
        self, settings: SettingsT, num_features: int, target: Target
    ) -> nn.Module:
        """Build the untrained model from `[videos, frames, num_features]` features to logits."""

    @abstractmethod
    def create_temporal_stage(
        self, settings: SettingsT, train: FeatureSet, validation: FeatureSet | None
    ) -> Stage:
        """Create the stage that outputs the temporal model's weights. Its name is `temporal`."""

    @override
    def stages(self, settings: SettingsT, data: TrainingData) -> list[Stage]:
        backbone = settings.encoder()
        encoder = data.encoder or create_finetune_stage(data, backbone, settings.train)
        train, validation = features_of("features", data, backbone, encoder)
        return [encoder, self.create_temporal_stage(settings, train, validation)]

    @override
    def networks(self, settings: SettingsT, target: Target) -> dict[str, nn.Module]:
        # An encoder from another model is stored with an unused head of one output.
        has_external_encoder = settings.features is not None
        num_outputs = 1 if has_external_encoder else target.outputs
        frame_model = FrameModel(settings.encoder().without_weights(), num_outputs)
        num_features = frame_model.encoder.num_features
        return {
            "encoder" if has_external_encoder else "finetune": frame_model,
            "temporal": self.build_temporal_network(settings, num_features, target),
        }
