"""The settings, presets and stage graph of NETE."""

from collections.abc import Mapping
from typing import override

from pydantic import Field

from lls48.errors import ConfigurationError
from lls48_baselines.config import CommaSeparatedTuple, Preset
from lls48_baselines.data.output_spec import Target
from lls48_baselines.methods.nete.network import NeteModel, RefinerConfig
from lls48_baselines.methods.nete.stages import (
    PredictInnerFold,
    RefinerInput,
    TrainPredictor,
    TrainRefiner,
)
from lls48_baselines.methods.presets import SHARED_BACKBONE_DEVIATION, SHORT_SEQUENCE_SCHEDULES
from lls48_baselines.methods.workflow_base import (
    WorkflowMethod,
    WorkflowSettings,
    get_workflow_preset,
)
from lls48_baselines.nn.tcn import TcnConfig
from lls48_baselines.recipe import Stage
from lls48_baselines.schedule import Schedule, SequenceSchedule
from lls48_baselines.stages import FeatureSet


class NeteSettings(WorkflowSettings):
    """The settings of `nete`."""

    tcn: TcnConfig
    """Architecture of the predictor, a temporal convolutional network."""
    tcn_training: SequenceSchedule
    """Optimizer and learning rate schedule of the predictor."""
    refiner: RefinerConfig
    """Architecture of the refiner."""
    imperfect: CommaSeparatedTuple[RefinerInput] = ("cross-validated",)
    """Sources of the refiner's training logits: out-of-fold predictions (`cross-validated`), or
    predictions with misclassified frames (`hard`) or 30% of frames (`random`) masked."""
    inner_folds: int = Field(default=10, ge=2)
    """Number of inner cross-validation folds for the out-of-fold predictions."""


class Nete(WorkflowMethod[NeteSettings]):
    name = "nete"
    summary = "A causal TCN, then GRUs trained separately to refine its out-of-fold logits"
    paper = "Yi et al., ACCV 2022"
    deviations = (
        SHARED_BACKBONE_DEVIATION,
        "Only the predictor is retrained for each inner fold, and nothing is masked at test time.",
        "Adam keeps its moments between epochs, and the frame rate is the dataset's, not 2.5 fps.",
    )

    @override
    def preset(self, preset: Preset, dataset: str, changes: Mapping[str, object]) -> NeteSettings:
        shared_settings = get_workflow_preset(
            preset,
            backbone="inception_v3.tv_in1k",
            train=Schedule.create_adam(
                epochs=3, rate=1e-4, weight_decay=1e-5, decay=0.5, drops=(1, 2)
            ),
            temporal=SequenceSchedule.create_adam(epochs=40, rate=1e-3, weight_decay=2e-5),
        )
        if preset == "paper":
            return NeteSettings(
                **shared_settings,
                tcn=TcnConfig(stages=1, layers=12, width=64),
                tcn_training=SequenceSchedule.create_adam(
                    epochs=100, rate=1e-4, weight_decay=1e-5, decay=0.5, drops=(29, 59, 89)
                ),
                refiner=RefinerConfig(),
            )
        is_cpu = preset == "cpu"
        hidden_size = 32 if is_cpu else 16
        return NeteSettings(
            **shared_settings,
            tcn=TcnConfig(stages=1, layers=8 if is_cpu else 3, width=hidden_size),
            tcn_training=SHORT_SEQUENCE_SCHEDULES[preset],
            refiner=RefinerConfig(stages=2, hidden=hidden_size),
            inner_folds=3 if is_cpu else 2,
        )

    @override
    def build_temporal_network(
        self, settings: NeteSettings, num_features: int, target: Target
    ) -> NeteModel:
        return NeteModel(num_features, target, settings.tcn, settings.refiner)

    @override
    def create_temporal_stage(
        self, settings: NeteSettings, train: FeatureSet, validation: FeatureSet | None
    ) -> Stage:
        case_count = len(train.frames.case_slices)
        if case_count < 2:
            raise ConfigurationError(
                "nete needs at least 2 training cases for its inner cross-validation, and this "
                f"fold has {case_count}."
            )
        needs_inner_folds = set(settings.imperfect) != {"random"}
        fold_count = min(settings.inner_folds, case_count) if needs_inner_folds else 0
        inner_folds = tuple(
            PredictInnerFold(
                name=f"held-out-{fold_index}",
                train=train,
                validation=validation,
                schedule=settings.tcn_training,
                network_config=settings.tcn,
                fold_index=fold_index,
                fold_count=fold_count,
            )
            for fold_index in range(fold_count)
        )
        predictor = TrainPredictor(
            name="predictor",
            train=train,
            validation=validation,
            schedule=settings.tcn_training,
            network_config=settings.tcn,
        )
        return TrainRefiner(
            name="temporal",
            train=train,
            validation=validation,
            schedule=settings.temporal,
            predictor=predictor,
            inner_folds=inner_folds,
            network_config=settings.refiner,
            input_sources=settings.imperfect,
        )
