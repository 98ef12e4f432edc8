"""A temporal model whose stages refine each other's predictions, as in MS-TCN."""

from collections.abc import Iterable
from typing import override

from torch import Tensor, nn

from lls48_baselines.nn.losses import apply_activation


class MultiStageModel(nn.Module):
    """Feeds the probabilities of each stage to the next, and returns the last stage's logits.

    Args:
        stages: Modules from `[videos, frames, features]` to `[videos, frames, classes]` logits.
        is_single_label: Whether probabilities come from a softmax, and not a sigmoid.
        detach_stages: Whether to stop gradients between stages.
    """

    def __init__(
        self, stages: Iterable[nn.Module], *, is_single_label: bool, detach_stages: bool = False
    ) -> None:
        super().__init__()
        self.parts = nn.ModuleList(stages)
        self.is_single_label = is_single_label
        self.detach_stages = detach_stages

    def forward_stages(self, inputs: Tensor) -> list[Tensor]:
        """Return the logits of every stage, in order."""
        stage_logits = []
        for stage in self.parts:
            logits = stage(inputs)
            stage_logits.append(logits)
            if self.detach_stages:
                logits = logits.detach()
            inputs = apply_activation(logits, is_single_label=self.is_single_label)
        return stage_logits

    @override
    def forward(self, features: Tensor) -> Tensor:
        return self.forward_stages(features)[-1]
