"""Trans-SVNet: each frame's features query a small transformer over a TCN's recent logits."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import override

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from lls48_baselines.config import Preset
from lls48_baselines.data.output_spec import Target
from lls48_baselines.methods.presets import (
    SHARED_BACKBONE_DEVIATION,
    SHORT_SEQUENCE_SCHEDULES,
    SMALL_TCN_CONFIGS,
)
from lls48_baselines.methods.workflow_base import (
    WorkflowMethod,
    WorkflowSettings,
    get_workflow_preset,
)
from lls48_baselines.nn.precision import disable_autocast
from lls48_baselines.nn.tcn import TcnConfig, build_causal_tcn
from lls48_baselines.nn.temporal_inference import predict_per_video
from lls48_baselines.recipe import CACHE_KEY, Engine, Stage
from lls48_baselines.schedule import Schedule, SequenceSchedule
from lls48_baselines.stages import FeatureSet, OnVideos
from lls48_baselines.stages.multi_stage import MultiStageLoss, TrainTcn
from lls48_baselines.types import NamedTensors

NUM_HEADS = 8
HEAD_DIM = 32


class AttentionBlock(nn.Module):
    """A post-norm transformer block without biases or affine normalization."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        inner_dim = NUM_HEADS * HEAD_DIM
        self.query = nn.Linear(dim, inner_dim, bias=False)
        self.key = nn.Linear(dim, inner_dim, bias=False)
        self.value = nn.Linear(dim, inner_dim, bias=False)
        self.out = nn.Linear(inner_dim, dim, bias=False)
        self.norm = nn.LayerNorm(dim, elementwise_affine=False)
        self.feed_forward = nn.Sequential(
            nn.Linear(dim, HEAD_DIM, bias=False),
            nn.ReLU(),
            nn.Linear(HEAD_DIM, dim, bias=False),
        )

    @override
    def forward(self, query: Tensor, memory: Tensor) -> Tensor:
        """Attend from `[frames, queries, dim]` to `[frames, window, dim]`."""
        # Each head's weight matrices are multiplied first, so that no window is projected from
        # `dim`, the number of classes, to the much larger inner dimension.
        query_weight, key_weight, value_weight, out_weight = (
            weight.unflatten(0, (NUM_HEADS, HEAD_DIM))
            for weight in (self.query.weight, self.key.weight, self.value.weight, self.out.weight.T)
        )
        query_key_weight = query_weight.mT @ key_weight / math.sqrt(HEAD_DIM)
        head_queries = torch.einsum("tqc,hcd->tqhd", query, query_key_weight)
        keys = memory[:, None]
        attended = functional.scaled_dot_product_attention(
            head_queries.flatten(1, 2)[:, None], keys, keys, scale=1
        ).reshape(*query.shape[:2], -1)
        value_out_weight = (value_weight.mT @ out_weight).flatten(0, 1)
        hidden = self.norm(query + attended @ value_out_weight)
        output: Tensor = self.norm(hidden + self.feed_forward(hidden))
        return output


class TransSvnetModel(nn.Module):
    """A frozen TCN and a transformer over its last `window_length` logits, for one video."""

    def __init__(
        self, num_features: int, target: Target, tcn_config: TcnConfig, window_length: int
    ) -> None:
        super().__init__()
        num_classes = target.num_classes
        self.window_length = window_length
        self.tcn = build_causal_tcn(
            num_features, num_classes, tcn_config, is_single_label=target.is_single_label
        ).requires_grad_(False)
        self.query = nn.Linear(num_features, num_classes, bias=False)
        self.encoder = AttentionBlock(num_classes)
        self.decoder = AttentionBlock(num_classes)

    def attend(self, features: Tensor, tcn_logits: Tensor) -> Tensor:
        """Return `[1, frames, classes]` logits, given the TCN's for the same features."""
        padded = functional.pad(tcn_logits[0], (0, 0, self.window_length - 1, 0))
        windows = padded.unfold(0, self.window_length, 1).mT.contiguous()
        with disable_autocast(features.device):
            query = self.query(features[0]).tanh()[:, None]
            logits: Tensor = self.decoder(query, self.encoder(windows, windows))
        return logits.transpose(0, 1)

    @override
    def forward(self, features: Tensor) -> Tensor:
        return self.attend(features, self.tcn(features))


class TransformerLoss(MultiStageLoss):
    """The per-frame loss of the transformer, on precomputed `tcn_logits`."""

    @override
    def forward(self, batch: NamedTensors, epoch: int) -> NamedTensors:
        logits = self.model.attend(batch["features"], batch["tcn_logits"])
        return {"labels": self.compute_loss([logits], batch["targets"])}


@dataclass(frozen=True, kw_only=True)
class TrainTransformer(OnVideos):
    """Trains the transformer on a trained TCN, and outputs the weights of both."""

    kind = "TrainTransformer"

    tcn: TrainTcn
    window_length: int = field(metadata={CACHE_KEY: "window"})

    @override
    def run(self, engine: Engine) -> NamedTensors:
        features = self.train.load_features(engine)
        target = self.train.labels.target
        model = TransSvnetModel(
            features.shape[1], target, self.tcn.network_config, self.window_length
        )
        model.tcn.load_state_dict(engine.output(self.tcn))
        tcn_logits = predict_per_video(
            model.tcn, features, self.train.frames.video_slices, engine.device
        )
        objective = TransformerLoss(model, is_single_label=target.is_single_label)
        return engine.fit(self.lesson(engine, objective, extra_inputs={"tcn_logits": tcn_logits}))


class TransSvnetSettings(WorkflowSettings):
    """The settings of `trans-svnet`."""

    tcn: TcnConfig
    """Architecture of the temporal convolutional network."""
    tcn_training: SequenceSchedule
    """Optimizer and learning rate schedule of the TCN."""
    window: PositiveInt = 30
    """Context length: the number of recent TCN outputs that the transformer attends to."""


class TransSvnet(WorkflowMethod[TransSvnetSettings]):
    name = "trans-svnet"
    summary = "A small transformer over a frozen TCN's last 30 outputs"
    paper = "Gao et al., MICCAI 2021"
    deviations = (
        SHARED_BACKBONE_DEVIATION,
        "The backbone and its head have the same constant learning rate.",
        "The TCN's videos are shuffled, and its class weights come from the training cases.",
    )

    @override
    def preset(
        self, preset: Preset, dataset: str, changes: Mapping[str, object]
    ) -> TransSvnetSettings:
        shared_settings = get_workflow_preset(
            preset,
            # The authors sum the loss over the batch, with a hundredth of this learning rate.
            train=Schedule.create_sgd(
                epochs=20, rate=5e-3, warmup=0, decay=1, batch=100, momentum=0.9, weight_decay=5e-6
            ),
            temporal=SequenceSchedule.create_adam(epochs=25, rate=1e-3),
        )
        if preset == "paper":
            tcn_config = TcnConfig(layers=8, width=32)
            tcn_schedule = SequenceSchedule.create_adam(epochs=8, rate=5e-4)
        else:
            tcn_config = SMALL_TCN_CONFIGS[preset]
            tcn_schedule = SHORT_SEQUENCE_SCHEDULES[preset]
        return TransSvnetSettings(**shared_settings, tcn=tcn_config, tcn_training=tcn_schedule)

    @override
    def build_temporal_network(
        self, settings: TransSvnetSettings, num_features: int, target: Target
    ) -> TransSvnetModel:
        return TransSvnetModel(num_features, target, settings.tcn, settings.window)

    @override
    def create_temporal_stage(
        self, settings: TransSvnetSettings, train: FeatureSet, validation: FeatureSet | None
    ) -> Stage:
        tcn = TrainTcn(
            name="tcn",
            train=train,
            validation=validation,
            schedule=settings.tcn_training,
            network_config=settings.tcn,
            use_class_weights=True,
        )
        return TrainTransformer(
            name="temporal",
            train=train,
            validation=validation,
            schedule=settings.temporal,
            tcn=tcn,
            window_length=settings.window,
        )
