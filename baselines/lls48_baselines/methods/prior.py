"""The class prior: a baseline that ignores the images."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, override

import torch
from pydantic import Field
from torch import Tensor, nn

from lls48_baselines.config import MethodSettings, Preset
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.data.labels import FrameLabels
from lls48_baselines.data.output_spec import Target
from lls48_baselines.recipe import Engine, InferenceRuntime, Method, Predictor, Stage, TrainingData
from lls48_baselines.types import ALL_LEVELS, NamedTensors


class ConstantPredictor(nn.Module):
    """Predicts the logits in its buffer `scores` for every frame."""

    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.scores = nn.Buffer(torch.zeros(num_classes, dtype=torch.float64))

    def predict_logits(self, frames: FrameSequence, runtime: InferenceRuntime) -> Tensor:
        return self.scores.repeat(len(frames), 1)


@dataclass(frozen=True, kw_only=True)
class FitClassPrior(Stage):
    """Outputs the weights of a `ConstantPredictor` that predicts each class's frequency."""

    kind = "Count"

    labels: FrameLabels

    @override
    def run(self, engine: Engine) -> NamedTensors:
        frequencies = torch.from_numpy(self.labels.multi_hot.mean(axis=0))
        is_single_label = self.labels.target.is_single_label
        return {"scores": frequencies.log() if is_single_label else frequencies.logit()}


class PriorSettings(MethodSettings):
    """The settings of `prior`."""

    validation_cases: int = Field(default=0, ge=0, le=0)
    """Number of validation cases. It must be 0, since there is no epoch to select."""


class Prior(Method[PriorSettings]):
    name = "prior"
    summary = "Each class's frequency in the training frames, whatever the image"
    levels = ALL_LEVELS
    causal = True

    @override
    def preset(self, preset: Preset, dataset: str, changes: Mapping[str, object]) -> PriorSettings:
        return PriorSettings()

    @override
    def stages(self, settings: PriorSettings, data: TrainingData) -> list[Stage]:
        return [FitClassPrior(name="prior", labels=data.train.labels)]

    @override
    def networks(self, settings: PriorSettings, target: Target) -> dict[str, nn.Module]:
        return {"prior": ConstantPredictor(target.num_classes)}

    @override
    def build_predictor(self, networks: list[Any]) -> Predictor:
        predictor: ConstantPredictor = networks[0]
        return predictor
