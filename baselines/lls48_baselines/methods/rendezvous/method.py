"""The settings, presets and training stage of RDV and RiT."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import cast, override

from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from lls48_baselines.config import Preset
from lls48_baselines.data.class_weights import ClassWeighting, compute_positive_weights
from lls48_baselines.data.output_spec import Target
from lls48_baselines.methods.presets import MEDIAN_WEIGHTS_DEVIATION
from lls48_baselines.methods.rendezvous.network import DecoderConfig, Rendezvous
from lls48_baselines.nn.backbones import ImageSettings, preset_basics
from lls48_baselines.nn.losses import action_head_losses
from lls48_baselines.recipe import Engine, ImageMethod, Objective, Stage, TrainingData
from lls48_baselines.schedule import Schedule
from lls48_baselines.stages import OnFrames
from lls48_baselines.types import NamedTensors

SCORING_DEVIATION = "Component scores are derived from the triplets', and validation is per video."


class RendezvousSchedule(Schedule):
    """A schedule whose three parameter groups each have a warm-up and a decay.

    The inherited `warmup_epochs` and `decay` apply to the backbone and the instrument branch.
    """

    batch: int = Field(default=32, ge=2)
    """Batch size, summed over all processes. Batch normalization needs at least 2."""
    attention_warmup: NonNegativeFloat = 0
    """Learning rate warm-up of the verb and target attention modules, in epochs."""
    attention_decay: float = Field(default=1, gt=0, le=1)
    """Exponential learning rate decay of the attention modules, per epoch after their warm-up."""
    decoder_warmup: NonNegativeFloat = 0
    """Learning rate warm-up of the decoder, in epochs."""
    decoder_decay: float = Field(default=1, gt=0, le=1)
    """Exponential learning rate decay of the decoder, per epoch after its warm-up."""

    @override
    def groups(self, objective: nn.Module) -> list[Iterable[nn.Parameter]]:
        return list(cast(Rendezvous, objective.model).get_parameter_groups())

    @override
    def rates(self, epoch: float) -> list[float]:
        return [
            *super().rates(epoch),
            self.compute_rate(epoch, self.attention_warmup, self.attention_decay),
            self.compute_rate(epoch, self.decoder_warmup, self.decoder_decay),
        ]


_RDV_SCHEDULES: dict[Preset, RendezvousSchedule] = {
    "paper": RendezvousSchedule.create_sgd(
        epochs=100,
        rate=0.1,
        warmup=9,
        decay=0.99,
        batch=32,
        attention_warmup=18,
        attention_decay=0.99,
        decoder_warmup=58,
        decoder_decay=0.99,
    ),
    "cpu": RendezvousSchedule(epochs=3, batch=16, rate=3e-3, warmup_epochs=0.3),
    "tiny": RendezvousSchedule(epochs=4, batch=16, rate=5e-3, max_steps=20),
}
_RIT_SCHEDULES: dict[Preset, RendezvousSchedule] = {
    "paper": RendezvousSchedule.create_sgd(
        epochs=40,
        rate=0.1,
        warmup=20,
        decay=0.94,
        batch=16,
        momentum=0.95,
        weight_decay=1e-6,
        attention_warmup=39,
        attention_decay=0.95,
        decoder_warmup=60,
        decoder_decay=0.99,
    ),
    "tiny": RendezvousSchedule(epochs=4, batch=8, rate=5e-3, max_steps=20),
}


class RendezvousSettings(ImageSettings):
    """The settings of `rdv` and `rit`."""

    train: RendezvousSchedule
    """Optimizer and learning rate schedule."""
    decoder: DecoderConfig
    """Architecture of the decoder."""
    class_weights: ClassWeighting
    """Class weights of the instrument, verb and target losses: `none`, `median` (median
    frequency), or `fixed` (the authors' table on Cholec's triplets, and otherwise `median`)."""
    prior_bias: bool
    """Whether each classifier's bias is initialized from the class frequencies."""
    window: PositiveInt = 1
    """Clip length: the number of consecutive frames in one input. More than 1 enables RiT's
    temporal attention."""


class MultiHeadLoss(Objective):
    """The weighted BCE of the triplet, instrument, verb and target heads."""

    def __init__(self, model: nn.Module, positive_weights: Tensor, head_sizes: list[int]) -> None:
        super().__init__(model)
        self.weights = nn.Buffer(positive_weights)
        self.head_sizes = head_sizes

    @override
    def forward(self, batch: NamedTensors, epoch: int) -> NamedTensors:
        logits = self.model(batch["images"])["logits"]
        return action_head_losses(logits, batch["targets"], self.weights, self.head_sizes)


@dataclass(frozen=True, kw_only=True)
class TrainRendezvous(OnFrames):
    """Trains a `Rendezvous` network, and outputs its weights."""

    kind = "TrainRendezvous"

    decoder: DecoderConfig
    class_weights: ClassWeighting
    prior_bias: bool

    @override
    def run(self, engine: Engine) -> NamedTensors:
        labels = self.train.labels
        head_sizes = labels.target.head_sizes
        is_temporal = self.train.frames.window_length > 1
        model = Rendezvous(self.backbone, head_sizes, self.decoder, is_temporal=is_temporal)
        if self.prior_bias:
            model.init_prior_bias(labels.build_targets())
        weights = compute_positive_weights(labels, self.class_weights)
        objective = MultiHeadLoss(model, weights, head_sizes)
        return engine.fit(self.lesson(engine, objective, "rendezvous"))


class Rdv(ImageMethod[RendezvousSettings]):
    name = "rdv"
    summary = "Rendezvous: instrument-guided attention, and a decoder of mixed attention"
    paper = "Nwoye et al., Medical Image Analysis 2022"
    causal = True
    deviations: tuple[str, ...] = (SCORING_DEVIATION, MEDIAN_WEIGHTS_DEVIATION)

    @override
    def preset(
        self, preset: Preset, dataset: str, changes: Mapping[str, object]
    ) -> RendezvousSettings:
        return RendezvousSettings(
            **preset_basics(preset, backbone="resnet18.tv_in1k", size=(256, 448)),
            train=_RDV_SCHEDULES[preset],
            decoder=DecoderConfig(layers=8 if preset == "paper" else 1),
            class_weights="fixed",
            prior_bias=preset != "paper",
        )

    @override
    def get_window_length(self, settings: RendezvousSettings) -> int:
        return settings.window

    @override
    def stages(self, settings: RendezvousSettings, data: TrainingData) -> list[Stage]:
        stage = TrainRendezvous(
            name="rendezvous",
            train=data.train,
            validation=data.validation,
            backbone=settings.encoder(),
            schedule=settings.train,
            decoder=settings.decoder,
            class_weights=settings.class_weights,
            prior_bias=settings.prior_bias,
        )
        return [stage]

    @override
    def networks(self, settings: RendezvousSettings, target: Target) -> dict[str, nn.Module]:
        backbone = settings.encoder().without_weights()
        is_temporal = settings.window > 1
        model = Rendezvous(backbone, target.head_sizes, settings.decoder, is_temporal=is_temporal)
        return {"rendezvous": model}


class Rit(Rdv):
    name = "rit"
    summary = "Rendezvous in Time: RDV, with verbs gated over the last four frames"
    paper = "Sharma et al., IJCARS 2023"
    deviations = (
        SCORING_DEVIATION,
        "A window stays inside its clip, and its frames share one draw of RDV's augmentation.",
        "The decoder sees only the predicted frame, and there is no early stopping.",
    )

    @override
    def preset(
        self, preset: Preset, dataset: str, changes: Mapping[str, object]
    ) -> RendezvousSettings:
        rdv_settings = super().preset(preset, dataset, changes)
        if preset == "cpu":
            # Median weights reach 80 on a few videos, and small batches then learn little.
            return rdv_settings.with_overrides({"window": 2})
        return rdv_settings.model_copy(
            update={"train": _RIT_SCHEDULES[preset], "window": 4, "class_weights": "median"}
        )
