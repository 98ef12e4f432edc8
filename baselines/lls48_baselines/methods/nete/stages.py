"""The stages of NETE: the predictor, its out-of-fold predictions, and the refiner."""

from dataclasses import dataclass, field, replace
from typing import Literal, override

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lls48_baselines.methods.nete.network import NeteModel, RefinerConfig
from lls48_baselines.nn.tcn import TcnConfig, build_causal_tcn
from lls48_baselines.nn.temporal_inference import predict_per_video
from lls48_baselines.recipe import CACHE_KEY, Engine, Lesson
from lls48_baselines.stages import OnVideos
from lls48_baselines.stages.multi_stage import MultiStageLoss
from lls48_baselines.types import IndexArray, NamedTensors

RefinerInput = Literal["cross-validated", "hard", "random"]
"""A source of imperfect logits: out-of-fold predictions, or predictions from features in which
the misclassified frames, or random frames, are masked."""

RANDOM_MASK_PROBABILITY = 0.3
FEATURE_DROPOUT = 0.5
MAX_SQUARED_DIFFERENCE = 16


def truncated_mse_loss(logits: Tensor, *, is_single_label: bool) -> Tensor:
    """Return MS-TCN's smoothing loss on the log-probabilities of consecutive frames."""
    log_probabilities = logits.log_softmax(-1) if is_single_label else functional.logsigmoid(logits)
    differences = log_probabilities[:, 1:] - log_probabilities[:, :-1].detach()
    losses = differences.square().clamp(max=MAX_SQUARED_DIFFERENCE)
    return losses.sum() / max(losses.numel(), 1)


class PredictorLoss(MultiStageLoss):
    """The per-frame loss and the smoothing loss, with dropout of whole feature channels."""

    @override
    def forward(self, batch: NamedTensors, epoch: int) -> NamedTensors:
        logits = self.model(functional.dropout1d(batch["features"].mT, FEATURE_DROPOUT).mT)
        return {
            "labels": self.compute_loss([logits], batch["targets"]),
            "smoothing": truncated_mse_loss(logits, is_single_label=self.is_single_label),
        }


class RefinerLoss(MultiStageLoss):
    """The per-frame loss on imperfect `logits`, summed over the refiner's stages."""

    @override
    def forward(self, batch: NamedTensors, epoch: int) -> NamedTensors:
        stage_logits = self.model.refiner.forward_stages(batch["logits"])
        return {"labels": len(stage_logits) * self.compute_loss(stage_logits, batch["targets"])}


@dataclass(frozen=True, kw_only=True)
class TrainPredictor(OnVideos):
    """Trains the predictor on all training videos, and outputs its weights."""

    kind = "TrainPredictor"

    network_config: TcnConfig = field(metadata={CACHE_KEY: "shape"})

    def build_lesson(self, engine: Engine, video_slices: list[slice]) -> Lesson:
        """Initialize a predictor, and build the lesson that trains it on some videos."""
        target = self.train.labels.target
        model = build_causal_tcn(
            self.get_num_features(engine),
            target.num_classes,
            self.network_config,
            is_single_label=target.is_single_label,
        )
        objective = PredictorLoss(model, is_single_label=target.is_single_label)
        return self.lesson(engine, objective, video_slices=video_slices)

    @override
    def run(self, engine: Engine) -> NamedTensors:
        return engine.fit(self.build_lesson(engine, self.train.frames.video_slices))


@dataclass(frozen=True, kw_only=True)
class PredictInnerFold(TrainPredictor):
    """Outputs the `rows` and `logits` of one inner fold, from a predictor of the other cases."""

    kind = "PredictHeldOut"

    fold_index: int = field(metadata={CACHE_KEY: "part"})
    fold_count: int = field(metadata={CACHE_KEY: "parts"})

    @override
    def run(self, engine: Engine) -> NamedTensors:
        frames = self.train.frames
        held_out_cases = frames.case_slices[self.fold_index :: self.fold_count]
        held_out_videos = [
            video
            for video in frames.video_slices
            if any(case.start <= video.start < case.stop for case in held_out_cases)
        ]
        train_videos = [video for video in frames.video_slices if video not in held_out_videos]
        lesson = self.build_lesson(engine, train_videos)
        return {
            "logits": self.fit_and_predict(engine, lesson, held_out_videos),
            "rows": torch.cat([torch.arange(video.start, video.stop) for video in held_out_videos]),
        }


@dataclass(frozen=True, kw_only=True)
class TrainRefiner(OnVideos):
    """Trains the refiner on imperfect logits, and outputs the weights of a `NeteModel`."""

    kind = "TrainRefiner"

    predictor: TrainPredictor
    inner_folds: tuple[PredictInnerFold, ...] = field(metadata={CACHE_KEY: "held_out"})
    network_config: RefinerConfig = field(metadata={CACHE_KEY: "shape"})
    input_sources: tuple[RefinerInput, ...] = field(metadata={CACHE_KEY: "imperfect"})

    @override
    def run(self, engine: Engine) -> NamedTensors:
        target = self.train.labels.target
        targets = self.train.labels.build_targets()
        video_slices = self.train.frames.video_slices
        model = NeteModel(
            self.get_num_features(engine),
            target,
            self.predictor.network_config,
            self.network_config,
        )
        model.predictor.load_state_dict(engine.output(self.predictor))
        logits_by_source = [
            self.compute_input_logits(engine, source, model.predictor)
            for source in self.input_sources
        ]

        def load_batch(sample_indices: IndexArray, rng: np.random.Generator) -> NamedTensors:
            source_index, video_index = divmod(int(sample_indices[0]), len(video_slices))
            rows = video_slices[video_index]
            return {
                "logits": logits_by_source[source_index][None, rows],
                "targets": targets[None, rows],
            }

        lesson = self.lesson(engine, RefinerLoss(model, is_single_label=target.is_single_label))
        sample_count = len(logits_by_source) * len(video_slices)
        return engine.fit(replace(lesson, sample_count=sample_count, load_batch=load_batch))

    def compute_input_logits(
        self, engine: Engine, source: RefinerInput, predictor: nn.Module
    ) -> Tensor:
        """Return imperfect `[frames, classes]` logits for all training frames."""
        targets = self.train.labels.build_targets()
        out_of_fold_logits = torch.zeros_like(targets)
        for output in map(engine.output, self.inner_folds):
            out_of_fold_logits[output["rows"]] = output["logits"]
        if source == "cross-validated":
            return out_of_fold_logits
        if source == "random":
            keep_mask = torch.rand(len(targets)) >= RANDOM_MASK_PROBABILITY
        elif self.train.labels.target.is_single_label:
            keep_mask = out_of_fold_logits.argmax(1) == targets.argmax(1)
        else:
            keep_mask = ((out_of_fold_logits >= 0) == targets).all(1)
        features = self.train.load_features(engine) * keep_mask[:, None]
        return predict_per_video(predictor, features, self.train.frames.video_slices, engine.device)
