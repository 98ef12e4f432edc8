"""A unidirectional GRU with a linear head."""

from typing import override

import torch
from torch import Tensor, nn

from lls48_baselines.nn.gru_cpu_backward import run_gru_with_batched_backward
from lls48_baselines.nn.heads import LinearHead
from lls48_baselines.nn.precision import disable_autocast


class GruStage(nn.Module):
    """Maps `[videos, frames, input_size]` features to `[videos, frames, num_classes]` logits."""

    def __init__(
        self,
        *,
        input_size: int,
        hidden_size: int,
        num_classes: int,
        num_layers: int,
        use_relu: bool,
    ) -> None:
        super().__init__()
        self.gru = nn.GRU(input_size, hidden_size, num_layers, batch_first=True)
        activation = nn.ReLU() if use_relu else nn.Identity()
        self.head = nn.Sequential(activation, LinearHead(hidden_size, num_classes))

    @override
    def forward(self, features: Tensor) -> Tensor:
        # In 16 bits, rounding errors accumulate in the hidden state over thousands of frames.
        with disable_autocast(features.device):
            logits: Tensor = self.head(self._compute_hidden_states(features.float()))
        return logits

    def _compute_hidden_states(self, inputs: Tensor) -> Tensor:
        is_learning = (
            self.training and torch.is_grad_enabled() and self.gru.weight_hh_l0.requires_grad
        )
        if is_learning and inputs.is_cpu:
            return run_gru_with_batched_backward(self.gru, inputs)
        hidden_states: Tensor = self.gru(inputs)[0]
        return hidden_states
