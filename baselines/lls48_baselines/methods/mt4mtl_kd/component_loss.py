"""The loss of a teacher, which predicts one component of the triplets."""

from typing import override

from torch import Tensor, nn
from torch.nn import functional

from lls48.schema import Component
from lls48_baselines.data.class_weights import compute_positive_weights
from lls48_baselines.data.labels import FrameLabels
from lls48_baselines.recipe import Objective
from lls48_baselines.types import ACTION_HEADS, NamedTensors


class ComponentBceLoss(Objective):
    """Weighted BCE on one component, from a batch's `images` or else from its `features`."""

    def __init__(self, model: nn.Module, labels: FrameLabels, component: Component) -> None:
        super().__init__(model)
        head_sizes = labels.target.head_sizes
        head_index = ACTION_HEADS.index(component)
        first_column = sum(head_sizes[:head_index])
        self.columns = slice(first_column, first_column + head_sizes[head_index])
        self.weights = nn.Buffer(compute_positive_weights(labels, "fixed")[self.columns].clone())

    @override
    def forward(self, batch: NamedTensors, epoch: int) -> NamedTensors:
        logits: Tensor
        if "images" in batch:
            logits = self.model(batch["images"])["logits"]
        else:
            logits = self.model(batch["features"])
        targets = batch["targets"][..., self.columns]
        loss = functional.binary_cross_entropy_with_logits(logits, targets, pos_weight=self.weights)
        return {"bce": loss}
