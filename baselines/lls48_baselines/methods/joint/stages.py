"""The stages of `joint`. Its frame model trains end to end, or on cached feature maps."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import override

import numpy as np
import torch
from pydantic import PositiveFloat
from torch import Tensor, nn
from torch.nn import functional

from lls48.schema import LevelName
from lls48_baselines.data.frames import FrameSequence, LabeledFrames
from lls48_baselines.data.labels import FrameLabels
from lls48_baselines.data.output_spec import Target
from lls48_baselines.methods.joint.postprocessor import PostprocessConfig, Postprocessor
from lls48_baselines.nn.backbones import BackboneSpec
from lls48_baselines.nn.feature_map_model import (
    FeatureMapExtractor,
    FeatureMapHeadConfig,
    FeatureMapModel,
)
from lls48_baselines.nn.heads import compute_prior_logits
from lls48_baselines.recipe import CACHE_KEY, Engine, Lesson, Objective, Stage
from lls48_baselines.schedule import Schedule
from lls48_baselines.stages import OnFrames
from lls48_baselines.types import IndexArray, NamedTensors

VALIDATION_BATCH_SIZE = 256


class JointSchedule(Schedule):
    """A schedule with one learning rate for the head, and a lower one for the backbone."""

    backbone_share: PositiveFloat = 0.1
    """Learning rate multiplier of the backbone, relative to the head."""

    @override
    def groups(self, objective: nn.Module) -> list[Iterable[nn.Parameter]]:
        model = objective.get_submodule("model")
        if isinstance(model, FeatureMapModel):
            return [model.head.parameters(), model.maps.parameters()]
        return [model.parameters(), []]

    @override
    def rates(self, epoch: float) -> list[float]:
        (head_rate,) = super().rates(epoch)
        return [head_rate, head_rate * self.backbone_share]


class MultiTaskLoss(Objective):
    """One loss for each level, on the frames that `label_mask` marks as labeled at that level.

    Args:
        model: Returns a dictionary with the `logits` of all levels.
        target: The levels.
        input_key: The batch key of the model's input.
    """

    def __init__(self, model: nn.Module, target: Target, *, input_key: str) -> None:
        super().__init__(model)
        self.target = target
        self.input_key = input_key

    @override
    def forward(self, batch: NamedTensors, epoch: int) -> NamedTensors:
        levels = zip(
            self.target.split_outputs(self.model(batch[self.input_key])["logits"]),
            self.target.split_outputs(batch["targets"]),
            batch["label_mask"].T,
            strict=True,
        )
        losses = {}
        for (level_target, logits), (_, targets), label_mask in levels:
            if level_target.is_single_label:
                frame_losses = functional.cross_entropy(logits, targets, reduction="none")
            else:
                frame_losses = functional.binary_cross_entropy_with_logits(
                    logits, targets, reduction="none"
                ).sum(1)
            losses[str(level_target.level)] = (frame_losses * label_mask).mean()
        return losses


class _MultiLevelTargets:
    """The `targets` and `label_mask` of all levels, for each training frame."""

    def __init__(self, labels: FrameLabels) -> None:
        self._targets = torch.cat([level.build_targets() for level in labels.level_labels], dim=1)
        self._label_mask = torch.stack([level.label_mask for level in labels.level_labels], dim=1)

    def load_batch(self, rows: IndexArray, rng: np.random.Generator) -> NamedTensors:
        return {"targets": self._targets[rows], "label_mask": self._label_mask[rows]}


def _build_model(
    backbone: BackboneSpec, labels: FrameLabels, config: FeatureMapHeadConfig
) -> FeatureMapModel:
    """Build the frame model, with each level's bias initialized from its class prior."""
    model = FeatureMapModel(backbone, labels.target.total_output_count, config)
    prior_logits = [
        compute_prior_logits(
            level.build_targets()[level.label_mask], is_single_label=level.target.is_single_label
        )
        for level in labels.level_labels
    ]
    with torch.no_grad():
        model.head.out.bias.copy_(torch.cat(prior_logits))
    return model


@dataclass(frozen=True, kw_only=True)
class TrainEndToEnd(OnFrames):
    """Trains a whole `FeatureMapModel` on augmented images, and outputs its weights."""

    kind = "TrainWhole"

    head_config: FeatureMapHeadConfig = field(metadata={CACHE_KEY: "shape"})

    @override
    def run(self, engine: Engine) -> NamedTensors:
        labels = self.train.labels
        model = _build_model(self.backbone, labels, self.head_config)
        objective = MultiTaskLoss(model, labels.target, input_key="images")
        targets = _MultiLevelTargets(labels)
        lesson = self.lesson(engine, objective, "curconmix", load_extra_inputs=targets.load_batch)
        return engine.fit(lesson)


@dataclass(frozen=True, kw_only=True)
class ExtractFeatureMaps(Stage):
    """Outputs the `maps` of one case. They depend on no labels, so all folds share them."""

    kind = "StoreMaps"

    frames: FrameSequence
    backbone: BackboneSpec

    @override
    def run(self, engine: Engine) -> NamedTensors:
        return engine.infer(FeatureMapExtractor(self.backbone), self.frames)


@dataclass(frozen=True, kw_only=True)
class TrainHead(OnFrames):
    """Trains only the head, on cached maps, and outputs the weights of a `FeatureMapModel`."""

    kind = "TrainHead"

    head_config: FeatureMapHeadConfig = field(metadata={CACHE_KEY: "shape"})
    train_maps: tuple[ExtractFeatureMaps, ...] = field(metadata={CACHE_KEY: "maps"})
    validation_maps: tuple[ExtractFeatureMaps, ...]

    @override
    def run(self, engine: Engine) -> NamedTensors:
        labels = self.train.labels
        # The model is built first, so that random weights equal those that gave the maps.
        model = _build_model(self.backbone, labels, self.head_config)
        targets = _MultiLevelTargets(labels)
        # These are views of memory-mapped files, so the maps need not fit in memory.
        frame_maps = [maps for stage in self.train_maps for maps in engine.output(stage)["maps"]]

        def load_batch(rows: IndexArray, rng: np.random.Generator) -> NamedTensors:
            maps = torch.stack([frame_maps[row] for row in rows])
            return targets.load_batch(rows, rng) | {"maps": maps}

        validate = None
        if validation := self.validation:

            def validate() -> float:
                logits = self._predict_validation_logits(engine, model.head)
                return validation.labels.compute_validation_score(logits)

        lesson = Lesson(
            objective=MultiTaskLoss(model.head, labels.target, input_key="maps"),
            schedule=self.schedule,
            sample_count=len(frame_maps),
            load_batch=load_batch,
            validate=validate,
        )
        model.head.load_state_dict(engine.fit(lesson))
        return model.state_dict()

    @torch.no_grad()
    def _predict_validation_logits(self, engine: Engine, head: nn.Module) -> Tensor:
        head.eval()
        logits = [
            head(maps.to(engine.device))["logits"]
            for stage in self.validation_maps
            for maps in engine.output(stage)["maps"].split(VALIDATION_BATCH_SIZE)
        ]
        return torch.cat(logits).cpu()


@dataclass(frozen=True, kw_only=True)
class FitPostprocessor(Stage):
    """Outputs the buffers of a `Postprocessor`, estimated from the training labels.

    `config` and `causal` do not affect this output. They are fields so that changing them reruns
    prediction, whose cache key includes this stage's.
    """

    kind = "CountCourse"

    train: LabeledFrames
    levels: tuple[LevelName, ...]
    """They are part of the output's keys, and the labels' fingerprint does not include them."""
    config: PostprocessConfig = field(metadata={CACHE_KEY: "reading"})
    causal: bool

    @override
    def run(self, engine: Engine) -> NamedTensors:
        postprocessor = Postprocessor(self.train.labels.target, self.config, causal=self.causal)
        postprocessor.fit(self.train.labels, self.train.frames)
        return postprocessor.state_dict()
