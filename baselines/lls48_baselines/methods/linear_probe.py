"""The linear probe: a baseline that trains a linear head on a frozen backbone's features."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import override

import numpy as np
from torch import nn

from lls48_baselines.config import Preset
from lls48_baselines.data.output_spec import Target
from lls48_baselines.nn.backbones import BackboneSpec, FeatureSettings, preset_basics
from lls48_baselines.nn.frame_model import FrameModel
from lls48_baselines.nn.heads import LinearHead
from lls48_baselines.nn.losses import classification_loss
from lls48_baselines.recipe import Engine, ImageMethod, Lesson, Objective, Stage, TrainingData
from lls48_baselines.schedule import Schedule
from lls48_baselines.stages import FeatureSet, features_of
from lls48_baselines.types import ALL_LEVELS, IndexArray, NamedTensors

MIN_RELATIVE_STD = 0.1
"""The lower bound of a feature's standard deviation, relative to the mean over features."""


class LinearProbeLoss(Objective):
    """The classification loss of a linear head on `features`."""

    def __init__(self, model: LinearHead, *, is_single_label: bool) -> None:
        super().__init__(model)
        self.is_single_label = is_single_label

    @override
    def forward(self, batch: NamedTensors, epoch: int) -> NamedTensors:
        logits = self.model(batch["features"])
        loss = classification_loss(logits, batch["targets"], is_single_label=self.is_single_label)
        return {"labels": loss}


@dataclass(frozen=True, kw_only=True)
class TrainLinearProbe(Stage):
    """Trains a head on standardized features, and outputs the weights of a `FrameModel`."""

    kind = "FitHead"

    backbone: BackboneSpec
    encoder: Stage | None
    """The stage that outputs the frozen `FrameModel`. `None` uses the initial weights."""
    schedule: Schedule
    train: FeatureSet
    validation: FeatureSet | None

    @override
    def run(self, engine: Engine) -> NamedTensors:
        # The model is built first, so that random weights equal those that gave the features.
        if self.encoder:
            model = FrameModel.from_state_dict(self.backbone, engine.output(self.encoder))
        else:
            model = FrameModel(self.backbone, num_outputs=1)
        features = self.train.load_features(engine)
        targets = self.train.labels.build_targets()
        is_single_label = self.train.labels.target.is_single_label
        mean = features.mean(0)
        std = features.std(0, correction=0)
        std = std.clamp(min=MIN_RELATIVE_STD * float(std.mean()) + 1e-8)
        head = LinearHead(len(mean), targets.shape[1])
        head.init_prior_bias(targets, is_single_label=is_single_label)

        def load_batch(rows: IndexArray, rng: np.random.Generator) -> NamedTensors:
            return {"features": (features[rows] - mean) / std, "targets": targets[rows]}

        validate = None
        if validation := self.validation:
            validation_features = ((validation.load_features(engine) - mean) / std).to(
                engine.device
            )

            def validate() -> float:
                logits = head(validation_features).detach().cpu()
                return validation.labels.compute_validation_score(logits)

        lesson = Lesson(
            objective=LinearProbeLoss(head, is_single_label=is_single_label),
            schedule=self.schedule,
            sample_count=len(targets),
            load_batch=load_batch,
            validate=validate,
        )
        head_state = engine.fit(lesson)
        # Folding the standardization into the head leaves an ordinary frame model.
        weight = head_state["weight"] / std
        bias = head_state["bias"] - weight @ mean
        return model.state_dict() | {"head.weight": weight, "head.bias": bias}


class LinearProbeSettings(FeatureSettings):
    """The settings of `probe`."""

    train: Schedule
    """Optimizer and learning rate schedule of the linear head."""


class LinearProbe(ImageMethod[LinearProbeSettings]):
    name = "probe"
    summary = "A linear head on a frozen backbone's features"
    levels = ALL_LEVELS
    causal = True

    @override
    def preset(
        self, preset: Preset, dataset: str, changes: Mapping[str, object]
    ) -> LinearProbeSettings:
        if preset == "tiny":
            schedule = Schedule(epochs=5, batch=64, rate=1e-2, max_steps=20)
        else:
            schedule = Schedule(epochs=20, batch=128, rate=1e-3, weight_decay=0.01)
        return LinearProbeSettings(**preset_basics(preset), train=schedule)

    @override
    def stages(self, settings: LinearProbeSettings, data: TrainingData) -> list[Stage]:
        backbone = settings.encoder()
        # An untrained backbone's features equal CurConMix's memory bank, and share its stage.
        stage_name = "features" if data.encoder else "bank"
        train, validation = features_of(stage_name, data, backbone, data.encoder)
        probe = TrainLinearProbe(
            name="probe",
            backbone=backbone,
            encoder=data.encoder,
            schedule=settings.train,
            train=train,
            validation=validation,
        )
        return [probe]

    @override
    def networks(self, settings: LinearProbeSettings, target: Target) -> dict[str, nn.Module]:
        return {"probe": FrameModel(settings.encoder().without_weights(), target.outputs)}
