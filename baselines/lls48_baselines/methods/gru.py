"""The two-layer GRU of Czempiel et al.'s architectural study."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import override

from pydantic import PositiveInt

from lls48_baselines.config import Preset, Settings
from lls48_baselines.data.output_spec import Target
from lls48_baselines.methods.presets import (
    ARCHITECTURAL_STUDY_DEVIATION,
    ARCHITECTURAL_STUDY_PAPER,
    ARCHITECTURAL_STUDY_SCHEDULES,
)
from lls48_baselines.methods.workflow_base import (
    WorkflowMethod,
    WorkflowSettings,
    get_workflow_preset,
)
from lls48_baselines.nn.gru import GruStage
from lls48_baselines.nn.multi_stage import MultiStageModel
from lls48_baselines.recipe import CACHE_KEY, Engine, Stage
from lls48_baselines.stages import FeatureSet, OnVideos
from lls48_baselines.stages.multi_stage import MultiStageLoss
from lls48_baselines.types import NamedTensors


class GruConfig(Settings):
    """The architecture of the GRU."""

    layers: PositiveInt = 2
    """Number of stacked GRU layers."""
    hidden: PositiveInt | None = None
    """Hidden size of the GRU. The default is the backbone's feature dimension."""


def _build_gru(num_features: int, target: Target, config: GruConfig) -> MultiStageModel:
    stage = GruStage(
        input_size=num_features,
        hidden_size=config.hidden or num_features,
        num_classes=target.num_classes,
        num_layers=config.layers,
        use_relu=False,
    )
    return MultiStageModel([stage], is_single_label=target.is_single_label)


@dataclass(frozen=True, kw_only=True)
class TrainGru(OnVideos):
    """Trains the GRU, and outputs its weights."""

    kind = "TrainGru"

    network_config: GruConfig = field(metadata={CACHE_KEY: "shape"})

    @override
    def run(self, engine: Engine) -> NamedTensors:
        target = self.train.labels.target
        model = _build_gru(self.get_num_features(engine), target, self.network_config)
        objective = MultiStageLoss(model, is_single_label=target.is_single_label)
        return engine.fit(self.lesson(engine, objective))


class GruSettings(WorkflowSettings):
    """The settings of `gru`."""

    gru: GruConfig
    """Architecture of the GRU."""


class Gru(WorkflowMethod[GruSettings]):
    name = "gru"
    summary = "A two-layer unidirectional GRU on frozen features"
    paper = ARCHITECTURAL_STUDY_PAPER
    deviations = (ARCHITECTURAL_STUDY_DEVIATION,)

    @override
    def preset(self, preset: Preset, dataset: str, changes: Mapping[str, object]) -> GruSettings:
        hidden_sizes = {"paper": None, "cpu": 64, "tiny": 16}
        return GruSettings(
            **get_workflow_preset(preset, **ARCHITECTURAL_STUDY_SCHEDULES),
            gru=GruConfig(hidden=hidden_sizes[preset]),
        )

    @override
    def build_temporal_network(
        self, settings: GruSettings, num_features: int, target: Target
    ) -> MultiStageModel:
        return _build_gru(num_features, target, settings.gru)

    @override
    def create_temporal_stage(
        self, settings: GruSettings, train: FeatureSet, validation: FeatureSet | None
    ) -> Stage:
        return TrainGru(
            name="temporal",
            train=train,
            validation=validation,
            schedule=settings.temporal,
            network_config=settings.gru,
        )
