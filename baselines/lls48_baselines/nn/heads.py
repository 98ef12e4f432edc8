"""The linear classification head, and the initialization of its bias from the class prior."""

from typing import override

import torch
from torch import Tensor, nn

from lls48_baselines.nn.precision import disable_autocast


class LinearHead(nn.Linear):
    """A classifier that always runs in float32: 16-bit logits would tie, and ties lower AP."""

    @override
    def forward(self, input: Tensor) -> Tensor:
        with disable_autocast(input.device):
            return super().forward(input.float())

    @torch.no_grad()
    def init_prior_bias(self, targets: Tensor, *, is_single_label: bool = False) -> None:
        """Set the bias to the class prior of `targets`, which a short schedule cannot learn."""
        self.bias.copy_(compute_prior_logits(targets, is_single_label=is_single_label))


def compute_prior_logits(targets: Tensor, *, is_single_label: bool) -> Tensor:
    """Return the logit of each output's smoothed frequency in `[frames, outputs]` targets."""
    frequencies = (targets.sum(0) + 0.5) / (len(targets) + 1)
    return frequencies.log() if is_single_label else frequencies.logit()


def init_prior_biases(model: nn.Module, targets: Tensor) -> None:
    """Initialize every `LinearHead` of `model` from multi-label `targets`."""
    for module in model.modules():
        if isinstance(module, LinearHead):
            module.init_prior_bias(targets)
