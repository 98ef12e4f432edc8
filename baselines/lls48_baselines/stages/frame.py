"""Stages that train a network on batches of augmented images."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import override

import numpy as np
import torch
from torch import Tensor, nn

from lls48.schema import Component
from lls48_baselines.data.augmentation.parameters import Augmentation
from lls48_baselines.data.frames import LabeledFrames
from lls48_baselines.data.image_loader import ImageLoader
from lls48_baselines.data.labels import FrameLabels
from lls48_baselines.nn.backbones import BackboneSpec
from lls48_baselines.nn.frame_model import FrameModel
from lls48_baselines.nn.losses import classification_loss, mixup
from lls48_baselines.recipe import CACHE_KEY, Engine, Lesson, Objective, Stage
from lls48_baselines.schedule import Schedule
from lls48_baselines.types import IndexArray, NamedTensors


# Not keyword-only: the documented plug-in passes these fields by position.
@dataclass(frozen=True)
class OnFrames(Stage):
    """The base class of stages whose batches hold augmented `images` and their `targets`."""

    train: LabeledFrames
    validation: LabeledFrames | None
    """The frames that select the best epoch. `None` keeps the last epoch."""
    backbone: BackboneSpec
    schedule: Schedule

    def lesson(
        self,
        engine: Engine,
        objective: Objective,
        augmentation: Augmentation,
        *,
        load_extra_inputs: Callable[[IndexArray, np.random.Generator], NamedTensors] | None = None,
        validation_component: Component = "ivt",
        second_view_key: str | None = None,
    ) -> Lesson:
        """Build the argument of `engine.fit` that trains `objective` on this stage's frames.

        Args:
            engine: The engine that runs this stage.
            objective: The model and its losses. The model must return a dictionary with `logits`.
            augmentation: The name of the augmentation policy.
            load_extra_inputs: Returns further tensors for the batch of some row indices. They may
                replace `targets`.
            validation_component: For triplets, the component whose AP selects the best epoch.
            second_view_key: If given, the batch key of a second augmentation of the same images.
        """
        frames = self.train.frames.with_size(self.backbone.size)
        targets = self.train.labels.build_targets()
        loader = ImageLoader(frames, augmentation, engine.device)

        def load_batch(rows: IndexArray, rng: np.random.Generator) -> NamedTensors:
            batch = loader.load(rows, rng) | {"targets": targets[rows]}
            if second_view_key:
                batch |= loader.load(rows, rng, second_view_key)
            if load_extra_inputs:
                batch |= load_extra_inputs(rows, rng)
            return batch

        def validate(frames_and_labels: LabeledFrames) -> float:
            logits = engine.infer(objective.model, frames_and_labels.frames)["logits"]
            return frames_and_labels.labels.compute_validation_score(logits, validation_component)

        validation = None
        if self.validation:
            validation_frames = self.validation.frames.with_size(self.backbone.size)
            validation = LabeledFrames(validation_frames, self.validation.labels)

        return Lesson(
            objective=objective,
            schedule=self.schedule,
            sample_count=len(frames),
            load_batch=load_batch,
            validate=partial(validate, validation) if validation else None,
            transform=loader.transform,
        )


class ClassificationLoss(Objective):
    """Cross-entropy or BCE, after mixup if the batch has `mixup_lambda` and `mixup_indices`."""

    def __init__(self, model: nn.Module, *, is_single_label: bool = False) -> None:
        super().__init__(model)
        self.is_single_label = is_single_label

    @override
    def forward(self, batch: NamedTensors, epoch: int) -> NamedTensors:
        images = batch["images"]
        targets = batch["targets"]
        if "mixup_lambda" in batch:
            images = mixup(images, images[batch["mixup_indices"]], batch["mixup_lambda"])
            targets = mixup(targets, targets[batch["mixup_indices"]], batch["mixup_lambda"])
        logits = self.model(images)["logits"]
        return {
            "labels": classification_loss(logits, targets, is_single_label=self.is_single_label)
        }


@dataclass(frozen=True)
class Classify(OnFrames):
    """Trains a `FrameModel` on labels or on teachers' soft labels, and outputs its weights."""

    kind = "Classify"

    prior_bias: bool
    """Whether the classifier's bias is initialized from the class prior."""
    mixup: float = 0
    """The alpha of mixup's Beta distribution. 0 disables mixup."""
    augmentation: Augmentation = "curconmix"
    initial_encoder: Stage | None = field(default=None, metadata={CACHE_KEY: "start"})
    """A stage that outputs an `Encoder`'s weights, which replace the backbone's initial ones."""
    soft_labels: tuple[Stage, ...] = ()
    """Stages that output `logits` for the training frames. The mean of their probabilities
    replaces the labels."""
    label_smoothing: float = field(default=0, metadata={CACHE_KEY: "smoothing"})
    auxiliary_labels: FrameLabels | None = field(default=None, metadata={CACHE_KEY: "also"})
    """The labels of a second level, whose outputs follow those of the first."""

    @override
    def run(self, engine: Engine) -> NamedTensors:
        return engine.fit(self.build_lesson(engine))

    def build_objective(self, model: FrameModel) -> Objective:
        """Wrap `model` in its loss. A subclass may return another objective."""
        return ClassificationLoss(model, is_single_label=self.train.labels.target.is_single_label)

    def build_lesson(self, engine: Engine) -> Lesson:
        """Initialize the model, and build the argument of `engine.fit` that trains it."""
        targets = self._build_targets(engine)
        backbone = self.backbone.without_weights() if self.initial_encoder else self.backbone
        model = FrameModel(backbone, num_outputs=targets.shape[1])
        if self.initial_encoder:
            model.encoder.load_state_dict(engine.output(self.initial_encoder))
        if self.prior_bias:
            is_single_label = self.train.labels.target.is_single_label
            model.head.init_prior_bias(targets, is_single_label=is_single_label)

        def load_targets(rows: IndexArray, rng: np.random.Generator) -> NamedTensors:
            batch = {"targets": targets[rows]}
            if self.mixup:
                batch["mixup_lambda"] = torch.tensor(rng.beta(self.mixup, self.mixup))
                batch["mixup_indices"] = torch.from_numpy(rng.permutation(len(rows)))
            return batch

        objective = self.build_objective(model)
        return self.lesson(engine, objective, self.augmentation, load_extra_inputs=load_targets)

    def _build_targets(self, engine: Engine) -> Tensor:
        if self.soft_labels:
            probabilities = [engine.output(stage)["logits"].sigmoid() for stage in self.soft_labels]
            targets = torch.stack(probabilities).mean(0)
        else:
            targets = self.train.labels.build_targets()
            if self.auxiliary_labels:
                targets = torch.cat([targets, self.auxiliary_labels.build_targets()], dim=1)
        return (1 - self.label_smoothing) * targets + self.label_smoothing / 2
