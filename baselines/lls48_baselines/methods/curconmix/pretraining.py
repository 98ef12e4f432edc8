"""Supervised contrastive pretraining, with a curriculum from coarse to fine labels."""

from dataclasses import dataclass, field
from typing import override

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from lls48.schema import Component
from lls48_baselines.config import CommaSeparatedTuple
from lls48_baselines.data.frames import LabeledFrames
from lls48_baselines.data.image_loader import ImageLoader
from lls48_baselines.methods.curconmix.hard_pair_mining import MineHardPairs, compute_label_groups
from lls48_baselines.nn.backbones import BackboneSpec
from lls48_baselines.nn.frame_model import Encoder
from lls48_baselines.nn.losses import info_nce_loss, mixup, supervised_contrastive_loss
from lls48_baselines.nn.precision import disable_autocast
from lls48_baselines.recipe import CACHE_KEY, Engine, Lesson, Objective, Stage
from lls48_baselines.schedule import Schedule
from lls48_baselines.stages import Extract
from lls48_baselines.types import IndexArray, NamedTensors


class PretrainSchedule(Schedule):
    """A schedule, with the hyperparameters of contrastive pretraining."""

    epochs: NonNegativeInt = 3
    """Number of pretraining epochs. 0 skips pretraining."""
    batch: int = Field(default=64, ge=2)
    """Batch size of pretraining, summed over all processes."""
    curriculum: CommaSeparatedTuple[Component] = ("t", "it", "ivt")
    """Triplet components that define the positive pairs, one entry for each epoch. The last entry
    applies to all remaining epochs."""
    feature_mixup: NonNegativeFloat = 0.4
    """Mixup alpha for the features of hard negatives. 0 disables hard-pair mining, and takes
    pairs from within the batch."""
    temperature: PositiveFloat = 0.1
    """Temperature of the contrastive loss."""
    pool: PositiveInt = 1024
    """Pool size of hard-pair mining: the number of hardest positives, and of hardest negatives,
    from which each frame's pairs are drawn."""
    negatives: PositiveInt = 63
    """Number of synthetic hard negatives for each frame. Each mixes two mined negatives."""
    hidden: PositiveInt = 2048
    """Hidden size of the projection head."""
    embedding: PositiveInt = 128
    """Embedding dimension: the output size of the projection head."""


class ContrastiveObjective(Objective):
    """An encoder with a projection head, which is discarded after pretraining."""

    def __init__(self, model: Encoder, config: PretrainSchedule) -> None:
        super().__init__(model)
        self.config = config
        self.projection = nn.Sequential(
            nn.Linear(model.num_features, config.hidden),
            nn.BatchNorm1d(config.hidden),
            nn.ReLU(),
            nn.Linear(config.hidden, config.embedding),
        )

    def embed_features(self, features: Tensor) -> Tensor:
        """Project `[batch, num_features]` features to float32 unit vectors."""
        return functional.normalize(self.projection(features).float(), dim=-1)


class InBatchContrastiveLoss(ContrastiveObjective):
    """The paper's equation 1: the supervised contrastive loss over two views of each frame."""

    @override
    def forward(self, batch: NamedTensors, epoch: int) -> NamedTensors:
        embeddings = self.embed_features(self.model(batch["images"]))
        curriculum_index = min(epoch, len(self.config.curriculum) - 1)
        groups = batch["groups"][:, curriculum_index].repeat(2)
        with disable_autocast(groups.device):
            loss = supervised_contrastive_loss(embeddings, groups, self.config.temperature)
        return {"contrast": loss}


class HardPairContrastiveLoss(ContrastiveObjective):
    """The paper's equation 10: one hard positive against mixtures of hard negatives."""

    def __init__(self, model: Encoder, config: PretrainSchedule, bank: Tensor) -> None:
        super().__init__(model, config)
        self.bank = bank  # Not a buffer, which distributed training would broadcast at every step.

    @override
    def forward(self, batch: NamedTensors, epoch: int) -> NamedTensors:
        pairs = batch["pairs"][:, epoch]
        first_negatives, second_negatives = self.bank[pairs[:, 1:]].chunk(2, dim=1)
        negatives = mixup(first_negatives, second_negatives, batch["mixup_lambdas"][..., None])
        candidates = torch.cat([self.bank[pairs[:, :1]], negatives], dim=1)
        anchor_embeddings = self.embed_features(self.model(batch["images"]))
        candidate_embeddings = self.embed_features(candidates.flatten(0, 1))
        losses = info_nce_loss(
            anchor_embeddings,
            candidate_embeddings.view(*candidates.shape[:2], -1),
            self.config.temperature,
        )
        # Mining pairs an anchor with itself if no frame has other labels.
        has_negatives = pairs[:, 1] != batch["rows"]
        return {"contrast": (losses * has_negatives).mean()}


@dataclass(frozen=True, kw_only=True)
class Pretrain(Stage):
    """Pretrains an `Encoder`, and outputs its weights."""

    kind = "Pretrain"

    train: LabeledFrames
    backbone: BackboneSpec
    schedule: PretrainSchedule = field(metadata={CACHE_KEY: "settings"})
    bank: Extract | None = None
    """The memory bank of initial features. Without it, pairs come from within each batch."""
    pairs: MineHardPairs | None = None

    @override
    def run(self, engine: Engine) -> NamedTensors:
        loader = ImageLoader(self.train.frames, "curconmix", engine.device)
        if self.bank is None or self.pairs is None:
            return engine.fit(self._build_in_batch_lesson(loader))
        bank = engine.output(self.bank)["features"].to(engine.device)
        pairs = engine.output(self.pairs)["pairs"]
        return engine.fit(self._build_hard_pair_lesson(loader, bank, pairs))

    def _build_in_batch_lesson(self, loader: ImageLoader) -> Lesson:
        curriculum = [
            compute_label_groups(self.train.labels, component)
            for component in self.schedule.curriculum
        ]
        groups = torch.from_numpy(np.stack(curriculum, axis=1))

        def load_batch(rows: IndexArray, rng: np.random.Generator) -> NamedTensors:
            return loader.load(np.tile(rows, 2), rng) | {"groups": groups[rows]}

        return Lesson(
            objective=InBatchContrastiveLoss(Encoder(self.backbone), self.schedule),
            schedule=self.schedule,
            sample_count=len(self.train.frames),
            load_batch=load_batch,
            transform=loader.transform,
        )

    def _build_hard_pair_lesson(self, loader: ImageLoader, bank: Tensor, pairs: Tensor) -> Lesson:
        alpha = self.schedule.feature_mixup

        def load_batch(rows: IndexArray, rng: np.random.Generator) -> NamedTensors:
            mixup_lambdas = rng.beta(alpha, alpha, (len(rows), self.schedule.negatives))
            return loader.load(rows, rng) | {
                "rows": torch.from_numpy(rows),
                "pairs": pairs[rows].long(),
                "mixup_lambdas": torch.from_numpy(mixup_lambdas).float(),
            }

        return Lesson(
            objective=HardPairContrastiveLoss(Encoder(self.backbone), self.schedule, bank),
            schedule=self.schedule,
            sample_count=len(self.train.frames),
            load_batch=load_batch,
            transform=loader.transform,
        )


def create_pretrain_stage(
    train: LabeledFrames, backbone: BackboneSpec, schedule: PretrainSchedule
) -> Pretrain:
    """Create the stage `pretrain`, with a memory bank and hard pairs if it uses feature mixup."""
    if not schedule.feature_mixup:
        return Pretrain(name="pretrain", train=train, backbone=backbone, schedule=schedule)
    bank = Extract(name="bank", frames=train.frames, backbone=backbone)
    pairs = MineHardPairs(
        name="hard-pairs",
        bank=bank,
        labels=train.labels,
        curriculum=schedule.curriculum,
        epoch_count=schedule.epochs,
        pool_size=schedule.pool,
        negative_count=2 * schedule.negatives,
    )
    return Pretrain(
        name="pretrain", train=train, backbone=backbone, schedule=schedule, bank=bank, pairs=pairs
    )
