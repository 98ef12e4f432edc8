"""The temporal model of NETE: a causal TCN as the predictor, and GRUs as the refiner."""

from typing import cast

from pydantic import PositiveInt
from torch import nn

from lls48_baselines.config import Settings
from lls48_baselines.data.output_spec import Target
from lls48_baselines.nn.gru import GruStage
from lls48_baselines.nn.multi_stage import MultiStageModel
from lls48_baselines.nn.tcn import TcnConfig, build_causal_tcn


class RefinerConfig(Settings):
    """The architecture of the refiner."""

    stages: PositiveInt = 3
    """Number of GRU stages in the refiner."""
    hidden: PositiveInt = 128
    """Hidden size of each refiner GRU."""


class NeteModel(nn.Sequential):
    """A frozen predictor whose logits are the input of a refiner."""

    def __init__(
        self,
        num_features: int,
        target: Target,
        predictor_config: TcnConfig,
        refiner_config: RefinerConfig,
    ) -> None:
        grus = [
            GruStage(
                input_size=target.num_classes,
                hidden_size=refiner_config.hidden,
                num_classes=target.num_classes,
                num_layers=1,
                use_relu=True,
            )
            for _ in range(refiner_config.stages)
        ]
        refiner = MultiStageModel(grus, is_single_label=target.is_single_label, detach_stages=True)
        predictor = build_causal_tcn(
            num_features,
            target.num_classes,
            predictor_config,
            is_single_label=target.is_single_label,
        )
        super().__init__(predictor.requires_grad_(False), refiner)

    @property
    def predictor(self) -> MultiStageModel:
        return cast(MultiStageModel, self[0])

    @property
    def refiner(self) -> MultiStageModel:
        return cast(MultiStageModel, self[1])
