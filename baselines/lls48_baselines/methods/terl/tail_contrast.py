"""The frame stage of TERL: MoCo-style contrastive learning on instances of tail triplets.

The paper concatenates a class's activation map with the feature map, applies a 1×1 convolution
and pools. All three are linear, so this module gets the same result from the pooled features.
"""

from copy import deepcopy
from dataclasses import dataclass
from typing import override

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import get_ema_multi_avg_fn

from lls48_baselines.config import Settings
from lls48_baselines.data.labels import FrameLabels
from lls48_baselines.nn.frame_model import FrameModel
from lls48_baselines.nn.precision import disable_autocast
from lls48_baselines.recipe import Engine, Objective
from lls48_baselines.stages import OnFrames
from lls48_baselines.types import ACTION_HEADS, NamedTensors

TEMPERATURE = 0.07
QUEUE_POSITIVE_COUNT = 7
"""The number of positives that are drawn from the queue, with replacement, for each query."""
ASYMMETRIC_LOSS_SCALE = 1000


class TailContrastConfig(Settings):
    """The hyperparameters of `TailContrastLoss`."""

    head_share: float = Field(default=0.08, gt=0, le=1)
    """Frequency threshold of the long tail: a triplet with more than this fraction of the training
    labels is a head class."""
    queue: PositiveInt = 16_384
    """Size of the memory queue of keys."""
    key_momentum: float = Field(default=0.999, ge=0, le=1)
    """Momentum of the key encoder's exponential moving average (EMA)."""


def asymmetric_loss(logits: Tensor, targets: Tensor, valid_mask: Tensor | None = None) -> Tensor:
    """Return the mean loss of `[rows, classes]` logits, over the rows of `valid_mask` or all."""
    probabilities = logits.sigmoid()
    positive_terms = targets * probabilities.clamp(min=1e-5).log()
    focal_weights = (1 - targets) * probabilities.detach().square()
    negative_terms = focal_weights * (1 - probabilities).clamp(min=1e-5).log()
    row_terms = (positive_terms + negative_terms).mean(1)
    return -ASYMMETRIC_LOSS_SCALE * _average_valid(row_terms, valid_mask)


def _average_valid(losses: Tensor, valid_mask: Tensor | None) -> Tensor:
    if valid_mask is None:
        return losses.mean()
    return (losses * valid_mask).sum() / valid_mask.sum().clamp(min=1)


class TailContrastLoss(Objective):
    """TERL's losses on two views of a batch. The first epoch omits all but two of them.

    Attributes:
        is_tail: `[triplets]` mask of the tail classes.
        components: `[triplets, instruments + verbs + targets]` multi-hot components.
        queue: `[queue_size, num_features]` unit keys, oldest first.
        queue_labels: `[queue_size]` triplet index of each key, or -1 for a random initial key.
        unseen_prototypes: Random prototypes for components that have no key in the queue.
    """

    model: FrameModel

    def __init__(self, model: FrameModel, labels: FrameLabels, config: TailContrastConfig) -> None:
        super().__init__(model)
        num_features = model.encoder.num_features
        self.triplet_count, *self.component_sizes = labels.target.head_sizes
        self.key_momentum = config.key_momentum
        self.projection = nn.Linear(num_features + 1, num_features)
        self.key_model = deepcopy(model).requires_grad_(False)
        self.key_projection = deepcopy(self.projection).requires_grad_(False)

        class_counts = torch.from_numpy(labels.multi_hot.sum(0))
        self.is_tail = nn.Buffer(class_counts <= config.head_share * class_counts.sum())
        tail_labels_per_frame = labels.multi_hot[:, self.is_tail.numpy()].sum(1)
        self.max_tail_labels = max(1, int(tail_labels_per_frame.max()))
        one_hots = [
            torch.eye(size)[list(labels.target.actions.get_component_indices(component))]
            for component, size in zip(ACTION_HEADS[1:], self.component_sizes, strict=True)
        ]
        self.components = nn.Buffer(torch.cat(one_hots, dim=1))
        self.queue = nn.Buffer(functional.normalize(torch.randn(config.queue, num_features)))
        self.queue_labels = nn.Buffer(torch.full((config.queue,), -1))
        self.unseen_prototypes = nn.Buffer(torch.rand(sum(self.component_sizes), num_features))

    @override
    def forward(self, batch: NamedTensors, epoch: int) -> NamedTensors:
        query_outputs = self.model(batch["images"])
        with torch.no_grad():
            key_outputs = self.key_model(batch["key_images"])
        with disable_autocast(self.queue.device):
            return self._compute_losses(query_outputs, key_outputs, batch["targets"], epoch)

    @override
    @torch.no_grad()
    def after_step(self) -> None:
        key_parameters = [*self.key_model.parameters(), *self.key_projection.parameters()]
        query_parameters = [*self.model.parameters(), *self.projection.parameters()]
        get_ema_multi_avg_fn(self.key_momentum)(key_parameters, query_parameters, None)

    def _compute_losses(
        self, query_outputs: NamedTensors, key_outputs: NamedTensors, targets: Tensor, epoch: int
    ) -> NamedTensors:
        triplet_targets, component_targets = targets.tensor_split([self.triplet_count], dim=1)
        rows, classes, valid_mask = self._list_tail_labels(triplet_targets)
        queries = self.projection(_gather_instances(query_outputs, rows, classes))
        keys = self.key_projection(_gather_instances(key_outputs, rows, classes))
        unit_keys = functional.normalize(keys)
        triplet_logits, component_logits = query_outputs["logits"].tensor_split(
            [self.triplet_count], dim=1
        )
        losses = {"components": self._sum_component_losses(component_logits, component_targets)}
        contrastive_losses = self._compute_contrastive_losses(
            functional.normalize(queries), unit_keys, classes
        )
        losses["contrast"] = _average_valid(contrastive_losses, valid_mask)
        if epoch > 0:
            # A component's derived logit is the maximum over the triplets that contain it.
            expanded_logits = triplet_logits[..., None]
            derived_logits = expanded_logits.masked_fill(self.components == 0, -torch.inf).amax(1)
            losses["triplets"] = asymmetric_loss(triplet_logits, triplet_targets)
            losses["derived"] = self._sum_component_losses(derived_logits, component_targets)
            tail_targets = functional.one_hot(classes, self.triplet_count).float()
            tail_logits = self.model.head(queries)[:, : self.triplet_count]
            losses["tail"] = asymmetric_loss(tail_logits, tail_targets, valid_mask)
            prototype_logits = torch.cat([queries, keys]) @ self._compute_prototypes().T
            losses["prototypes"] = self._sum_component_losses(
                prototype_logits, self.components[classes].repeat(2, 1), valid_mask.repeat(2)
            )
        self._enqueue(unit_keys, classes, valid_mask)
        return losses

    def _list_tail_labels(self, triplet_targets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return each tail label's row and class, padded to a fixed count, and their mask.

        `nonzero` would need no padding, but its output's shape makes the host wait for the device.
        """
        tail_targets = triplet_targets * self.is_tail
        values, classes = tail_targets.sort(dim=1, descending=True, stable=True)
        rows = torch.arange(len(tail_targets), device=classes.device)
        return (
            rows.repeat_interleave(self.max_tail_labels),
            classes[:, : self.max_tail_labels].flatten(),
            values[:, : self.max_tail_labels].flatten() > 0,
        )

    def _enqueue(self, keys: Tensor, classes: Tensor, valid_mask: Tensor) -> None:
        """Append the valid keys and drop as many of the oldest, in place."""
        queue_size = len(self.queue)
        is_valid = functional.pad(valid_mask.int(), (queue_size, 0), value=1)
        retained_rows = is_valid.argsort(stable=True)[-queue_size:]
        self.queue.copy_(torch.cat([self.queue, keys])[retained_rows])
        self.queue_labels.copy_(torch.cat([self.queue_labels, classes])[retained_rows])

    def _sum_component_losses(
        self, logits: Tensor, targets: Tensor, valid_mask: Tensor | None = None
    ) -> Tensor:
        heads = zip(
            logits.split(self.component_sizes, 1),
            targets.split(self.component_sizes, 1),
            strict=True,
        )
        losses = [
            asymmetric_loss(head_logits, head_targets, valid_mask)
            for head_logits, head_targets in heads
        ]
        return torch.stack(losses).sum()

    def _compute_contrastive_losses(self, queries: Tensor, keys: Tensor, classes: Tensor) -> Tensor:
        """Return each query's loss. Its positives are its key and some queued keys of its class."""
        is_same_class = self.queue_labels == classes[:, None]
        drawn_indices = torch.multinomial(
            is_same_class + 1e-20, QUEUE_POSITIVE_COUNT, replacement=True
        )
        is_drawn = torch.zeros_like(is_same_class).scatter(1, drawn_indices, value=True)
        is_positive = functional.pad(is_drawn & is_same_class, (1, 0), value=1)
        queue = self.queue.clone()  # The backward pass runs after `_enqueue` has changed it.
        similarities = torch.cat([(queries * keys).sum(1, keepdim=True), queries @ queue.T], 1)
        log_probabilities = (similarities / TEMPERATURE).log_softmax(1)
        return -(log_probabilities * is_positive).sum(1) / is_positive.sum(1)

    def _compute_prototypes(self) -> Tensor:
        """Return the mean queued key of each instrument, verb and target."""
        memberships = self.components[self.queue_labels] * (self.queue_labels >= 0)[:, None]
        key_counts = memberships.sum(0)[:, None]
        means = memberships.T @ self.queue / key_counts.clamp(min=1)
        return torch.where(key_counts > 0, means, self.unseen_prototypes)


def _gather_instances(outputs: NamedTensors, rows: Tensor, classes: Tensor) -> Tensor:
    """Concatenate each row's pooled features with its logit for one class."""
    return torch.cat([outputs["features"][rows], outputs["logits"][rows, classes, None]], 1)


@dataclass(frozen=True, kw_only=True)
class TrainTailContrast(OnFrames):
    """Trains a `FrameModel` with `TailContrastLoss`, and outputs its weights."""

    kind = "TrainTails"

    tail: TailContrastConfig
    prior_bias: bool

    @override
    def run(self, engine: Engine) -> NamedTensors:
        labels = self.train.labels
        model = FrameModel(self.backbone, labels.target.outputs)
        if self.prior_bias:
            model.head.init_prior_bias(labels.build_targets())
        objective = TailContrastLoss(model, labels, self.tail)
        lesson = self.lesson(engine, objective, "rendezvous", second_view_key="key_images")
        return engine.fit(lesson)
