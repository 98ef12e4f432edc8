"""The loss of multi-stage temporal models, and the stage that trains a causal TCN."""

from dataclasses import dataclass, field
from typing import Any, override

from torch import Tensor, nn

from lls48_baselines.data.class_weights import compute_median_weights
from lls48_baselines.nn.losses import apply_activation, sequence_loss
from lls48_baselines.nn.tcn import TcnConfig, build_causal_tcn
from lls48_baselines.recipe import CACHE_KEY, Engine, Objective
from lls48_baselines.stages.sequence import OnVideos
from lls48_baselines.types import NamedTensors


class MultiStageLoss(Objective):
    """The per-frame cross-entropy or BCE, averaged over the stages of a `MultiStageModel`.

    A subclass that overrides `forward` may hold any model.
    """

    model: Any
    weights: Tensor | None

    def __init__(
        self, model: nn.Module, *, is_single_label: bool, class_weights: Tensor | None = None
    ) -> None:
        super().__init__(model)
        self.is_single_label = is_single_label
        self.register_buffer("weights", class_weights)

    def compute_loss(self, stage_logits: list[Tensor], targets: Tensor) -> Tensor:
        """Return the mean loss of each stage's `[videos, frames, classes]` logits."""
        losses = [
            sequence_loss(
                logits, targets, is_single_label=self.is_single_label, class_weights=self.weights
            )
            for logits in stage_logits
        ]
        return sum(losses[1:], losses[0]) / len(losses)

    @override
    def forward(self, batch: NamedTensors, epoch: int) -> NamedTensors:
        stage_logits = self.model.forward_stages(batch["features"])
        return {"labels": self.compute_loss(stage_logits, batch["targets"])}


class DoubleSoftmaxLoss(MultiStageLoss):
    """Passes probabilities to a loss that expects logits, as TeCNO's code does."""

    @override
    def compute_loss(self, stage_logits: list[Tensor], targets: Tensor) -> Tensor:
        probabilities = [
            apply_activation(logits, is_single_label=self.is_single_label)
            for logits in stage_logits
        ]
        return super().compute_loss(probabilities, targets)


@dataclass(frozen=True, kw_only=True)
class TrainTcn(OnVideos):
    """Trains a causal multi-stage TCN, and outputs its weights."""

    kind = "TrainTcn"

    network_config: TcnConfig = field(metadata={CACHE_KEY: "shape"})
    use_class_weights: bool = field(metadata={CACHE_KEY: "weighted"})
    double_softmax: bool = False

    @override
    def run(self, engine: Engine) -> NamedTensors:
        labels = self.train.labels
        is_single_label = labels.target.is_single_label
        model = build_causal_tcn(
            self.get_num_features(engine),
            labels.target.num_classes,
            self.network_config,
            is_single_label=is_single_label,
        )
        weights = compute_median_weights(labels.build_targets()) if self.use_class_weights else None
        loss_class = DoubleSoftmaxLoss if self.double_softmax else MultiStageLoss
        objective = loss_class(model, is_single_label=is_single_label, class_weights=weights)
        return engine.fit(self.lesson(engine, objective))
