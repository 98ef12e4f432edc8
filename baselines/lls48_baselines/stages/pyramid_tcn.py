"""The temporal stage of TERL and MT4MTL-KD."""

from dataclasses import dataclass, field
from typing import override

import numpy as np
import torch
from torch import Tensor, nn

from lls48_baselines.data.class_weights import compute_positive_weights
from lls48_baselines.nn.heads import init_prior_biases
from lls48_baselines.nn.losses import action_head_losses
from lls48_baselines.nn.tcn import PyramidTcn, PyramidTcnConfig
from lls48_baselines.recipe import CACHE_KEY, Engine, Objective
from lls48_baselines.stages.sequence import OnVideos, sample_window
from lls48_baselines.types import NamedTensors

COMPONENT_LOSS_WEIGHT = 0.1
WHOLE_VIDEO_PROBABILITY = 0.7
MIN_CROP_LENGTH = 10
CROP_LENGTH_LIMIT = 1000
"""The exclusive upper bound of a crop's length."""


class MultiScaleLoss(Objective):
    """The BCE of the triplets and of each component, summed over the pyramid's scales."""

    model: PyramidTcn

    def __init__(self, model: PyramidTcn, positive_weights: Tensor, head_sizes: list[int]) -> None:
        super().__init__(model)
        self.weights = nn.Buffer(positive_weights)
        self.head_sizes = head_sizes

    @override
    def forward(self, batch: NamedTensors, epoch: int) -> NamedTensors:
        logits = torch.stack(self.model.forward_scales(batch["features"]))
        targets = batch["targets"].expand_as(logits)
        mean_losses = action_head_losses(logits, targets, self.weights, self.head_sizes)
        scale_count = len(logits)
        return {
            component: scale_count * (1 if component == "ivt" else COMPONENT_LOSS_WEIGHT) * loss
            for component, loss in mean_losses.items()
        }


@dataclass(frozen=True, kw_only=True)
class TrainPyramidTcn(OnVideos):
    """Trains a `PyramidTcn` on one whole or cropped video a step, and outputs its weights."""

    kind = "TrainPyramid"

    network_config: PyramidTcnConfig = field(metadata={CACHE_KEY: "shape"})
    use_class_weights: bool = field(metadata={CACHE_KEY: "weighted"})
    prior_bias: bool

    @override
    def run(self, engine: Engine) -> NamedTensors:
        labels = self.train.labels
        model = PyramidTcn(
            self.get_num_features(engine), labels.target.outputs, self.network_config
        )
        if self.prior_bias:
            init_prior_biases(model, labels.build_targets())
        weights = compute_positive_weights(labels, "fixed" if self.use_class_weights else "none")
        objective = MultiScaleLoss(model, weights, labels.target.head_sizes)
        return engine.fit(self.lesson(engine, objective, crop=_crop_randomly))


def _crop_randomly(video_slices: list[slice], rng: np.random.Generator) -> list[slice]:
    (video,) = video_slices
    length_limit = min(CROP_LENGTH_LIMIT, video.stop - video.start)
    if rng.random() < WHOLE_VIDEO_PROBABILITY or length_limit <= MIN_CROP_LENGTH:
        return video_slices
    length = int(rng.integers(MIN_CROP_LENGTH, length_limit))
    return [sample_window(video, length, rng)]
