"""The temporal stage of CurConMix+ and TOD."""

from dataclasses import dataclass, field
from typing import override

from torch.nn import functional

from lls48_baselines.nn.heads import init_prior_biases
from lls48_baselines.nn.mrtt import Mrtt, MrttConfig
from lls48_baselines.recipe import CACHE_KEY, Engine, Objective
from lls48_baselines.stages.sequence import OnVideos
from lls48_baselines.types import NamedTensors


class MaskedBceLoss(Objective):
    """The mean BCE over the outputs of all frames that are not padding."""

    @override
    def forward(self, batch: NamedTensors, epoch: int) -> NamedTensors:
        valid_mask = batch["valid_mask"]
        may_have_padding = len(valid_mask) > 1
        logits = self.model(batch["features"], valid_mask if may_have_padding else None)
        losses = functional.binary_cross_entropy_with_logits(
            logits, batch["targets"], reduction="none"
        )
        return {"bce": (losses.mean(-1) * valid_mask).sum() / valid_mask.sum()}


@dataclass(frozen=True, kw_only=True)
class TrainMrtt(OnVideos):
    """Trains an `Mrtt`, and outputs its weights."""

    kind = "TrainMrtt"

    network_config: MrttConfig = field(metadata={CACHE_KEY: "shape"})
    prior_bias: bool

    @override
    def run(self, engine: Engine) -> NamedTensors:
        targets = self.train.labels.build_targets()
        model = Mrtt(self.get_num_features(engine), targets.shape[1], self.network_config)
        if self.prior_bias:
            init_prior_biases(model, targets)
        return engine.fit(self.lesson(engine, MaskedBceLoss(model)))
