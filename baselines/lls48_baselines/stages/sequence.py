"""The base class of stages that train a temporal model on the features of whole videos."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from lls48_baselines.data.frames import LabeledFrames
from lls48_baselines.nn.temporal_inference import predict_per_video
from lls48_baselines.recipe import Engine, Lesson, Objective, Stage
from lls48_baselines.schedule import Schedule
from lls48_baselines.stages.features import FeatureSet
from lls48_baselines.types import IndexArray, NamedTensors

TemporalCrop = Callable[[list[slice], np.random.Generator], list[slice]]
"""Maps the rows of a batch's videos to the rows that the batch will hold."""


def sample_window(video: slice, length: int, rng: np.random.Generator) -> slice:
    """Return `length` consecutive rows of `video`, at a uniformly random offset."""
    start = int(rng.integers(video.start, video.stop - length + 1))
    return slice(start, start + length)


# Not keyword-only, so that a plug-in can construct it like `OnFrames`.
@dataclass(frozen=True)
class OnVideos(Stage):
    """The base class of stages whose samples are videos.

    A batch holds `features`, `targets` and `valid_mask`, which is False for padding. Their first
    two dimensions are `[videos, frames]`.
    """

    train: FeatureSet
    validation: FeatureSet | None
    """The videos that select the best epoch. `None` keeps the last epoch."""
    schedule: Schedule

    def get_num_features(self, engine: Engine) -> int:
        """Return the dimension of a frame's feature vector."""
        return self.train.load_features(engine).shape[1]

    def lesson(
        self,
        engine: Engine,
        objective: Objective,
        *,
        video_slices: Sequence[slice] = (),
        crop: TemporalCrop | None = None,
        extra_inputs: NamedTensors | None = None,
    ) -> Lesson:
        """Build the argument of `engine.fit` that trains `objective` on this stage's videos.

        Args:
            engine: The engine that runs this stage.
            objective: The model and its losses. The model must map features to logits.
            video_slices: The rows of the videos to train on. The default is all training videos.
            crop: Selects a part of each video in a batch. The default is whole videos.
            extra_inputs: Further tensors to batch, each with one row for each training frame.
        """
        video_slices = video_slices or self.train.frames.video_slices
        targets = self.train.labels.build_targets()
        inputs = {
            "features": self.train.load_features(engine),
            "targets": targets,
            "valid_mask": torch.ones(len(targets), dtype=torch.bool),
            **(extra_inputs or {}),
        }

        def load_batch(video_indices: IndexArray, rng: np.random.Generator) -> NamedTensors:
            batch_slices = [video_slices[index] for index in video_indices]
            if crop:
                batch_slices = crop(batch_slices, rng)
            return {
                key: pad_sequence([values[rows] for rows in batch_slices], batch_first=True)
                for key, values in inputs.items()
            }

        def compute_score(features: Tensor, examples: LabeledFrames) -> float:
            logits = predict_per_video(
                objective.model, features, examples.frames.video_slices, engine.device
            )
            return examples.labels.compute_validation_score(logits)

        validate = None
        if self.validation:
            features = self.validation.load_features(engine)
            validate = partial(compute_score, features, self.validation.examples)

        return Lesson(
            objective=objective,
            schedule=self.schedule,
            sample_count=len(video_slices),
            load_batch=load_batch,
            validate=validate,
            has_fixed_shapes=False,
        )

    def fit_and_predict(
        self, engine: Engine, lesson: Lesson, video_slices: Sequence[slice] = ()
    ) -> Tensor:
        """Train, and return the `[frames, outputs]` logits of some or all training videos."""
        model = lesson.objective.model
        model.load_state_dict(engine.fit(lesson))
        video_slices = video_slices or self.train.frames.video_slices
        features = self.train.load_features(engine)
        return predict_per_video(model, features, video_slices, engine.device)
