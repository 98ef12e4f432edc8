"""TeCNO, a multi-stage causal TCN, and the deeper TCN of Czempiel et al.'s later study."""

from collections.abc import Mapping
from typing import override

from lls48_baselines.config import Preset
from lls48_baselines.data.output_spec import Target
from lls48_baselines.methods.presets import (
    ARCHITECTURAL_STUDY_DEVIATION,
    ARCHITECTURAL_STUDY_PAPER,
    ARCHITECTURAL_STUDY_SCHEDULES,
    SHARED_BACKBONE_DEVIATION,
    SMALL_TCN_CONFIGS,
)
from lls48_baselines.methods.workflow_base import (
    WorkflowMethod,
    WorkflowSettings,
    get_workflow_preset,
)
from lls48_baselines.nn.multi_stage import MultiStageModel
from lls48_baselines.nn.tcn import TcnConfig, build_causal_tcn
from lls48_baselines.recipe import Stage
from lls48_baselines.schedule import Schedule, SequenceSchedule
from lls48_baselines.stages import FeatureSet
from lls48_baselines.stages.multi_stage import TrainTcn


class TcnSettings(WorkflowSettings):
    """The settings of `tcn` and `tecno`."""

    tcn: TcnConfig
    """Architecture of the temporal convolutional network."""
    class_weights: bool
    """Whether the loss uses median-frequency class weights against class imbalance."""
    double_softmax: bool = False
    """Whether the loss receives probabilities in place of logits, as in TeCNO's code."""


class Tcn(WorkflowMethod[TcnSettings]):
    name = "tcn"
    summary = "A two-stage causal TCN on frozen features, whose receptive field is a whole video"
    paper = ARCHITECTURAL_STUDY_PAPER
    deviations: tuple[str, ...] = (ARCHITECTURAL_STUDY_DEVIATION,)

    @override
    def preset(self, preset: Preset, dataset: str, changes: Mapping[str, object]) -> TcnSettings:
        configs = {
            "paper": TcnConfig(layers=15, width=64),
            "cpu": TcnConfig(layers=10, width=32),
            "tiny": SMALL_TCN_CONFIGS["tiny"],
        }
        return TcnSettings(
            **get_workflow_preset(preset, **ARCHITECTURAL_STUDY_SCHEDULES),
            tcn=configs[preset],
            class_weights=False,
        )

    @override
    def build_temporal_network(
        self, settings: TcnSettings, num_features: int, target: Target
    ) -> MultiStageModel:
        return build_causal_tcn(
            num_features, target.num_classes, settings.tcn, is_single_label=target.is_single_label
        )

    @override
    def create_temporal_stage(
        self, settings: TcnSettings, train: FeatureSet, validation: FeatureSet | None
    ) -> Stage:
        return TrainTcn(
            name="temporal",
            train=train,
            validation=validation,
            schedule=settings.temporal,
            network_config=settings.tcn,
            use_class_weights=settings.class_weights,
            double_softmax=settings.double_softmax,
        )


class Tecno(Tcn):
    name = "tecno"
    summary = "A two-stage causal TCN on frozen features, with class weights"
    paper = "Czempiel et al., MICCAI 2020"
    deviations = (
        SHARED_BACKBONE_DEVIATION,
        "The TCN is the author's best (9 layers of 64 channels), not the code's default (8 of 32).",
        "The loss takes logits; double_softmax=true restores the code's second softmax.",
        "Class weights are computed from the training cases, and there is no early stopping.",
    )

    @override
    def preset(self, preset: Preset, dataset: str, changes: Mapping[str, object]) -> TcnSettings:
        shared_settings = get_workflow_preset(
            preset,
            train=Schedule.create_adam(epochs=15, rate=5e-4, batch=80),
            temporal=SequenceSchedule.create_adam(epochs=16, rate=7e-5),
        )
        config = TcnConfig(layers=9, width=64) if preset == "paper" else SMALL_TCN_CONFIGS[preset]
        return TcnSettings(**shared_settings, tcn=config, class_weights=True)
