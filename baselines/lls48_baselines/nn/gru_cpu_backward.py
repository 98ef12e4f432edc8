"""Faster backpropagation through time for `nn.GRU`, used only for training on a CPU.

There, `nn.GRU` records an autograd graph for each frame. This module computes the hidden states
without a graph, and then repeats every frame's step in one batch. Only the gradient that each state
passes to its predecessor remains sequential.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

CHUNK_LENGTH = 256
"""Frames in one call. PyTorch allocates a tensor for each, and this many fit in the CPU cache."""


def run_gru_with_batched_backward(gru: nn.GRU, inputs: Tensor) -> Tensor:
    """Return `gru(inputs)[0]`, with the same gradients up to rounding.

    Args:
        gru: A unidirectional, batch-first GRU with biases and without dropout.
        inputs: Float32 `[videos, frames, input_size]` on the CPU.
    """
    for layer_parameters in gru.all_weights:
        inputs = _run_layer(inputs, layer_parameters)
    return inputs


def _run_layer(inputs: Tensor, parameters: Sequence[Tensor]) -> Tensor:
    weight_ih, weight_hh, bias_ih, bias_hh = parameters
    previous_states = _compute_previous_states(inputs, parameters)
    input_terms = functional.linear(inputs, weight_ih, bias_ih)
    input_reset, input_update, input_candidate = input_terms.chunk(3, -1)
    hidden_terms = functional.linear(previous_states, weight_hh, bias_hh)
    hidden_reset, hidden_update, hidden_candidate = hidden_terms.chunk(3, -1)
    reset_gate = (input_reset + hidden_reset).sigmoid()
    update_gate = (input_update + hidden_update).sigmoid()
    candidate = (input_candidate + reset_gate * hidden_candidate).tanh()
    states = candidate.lerp(previous_states, update_gate)
    with torch.no_grad():
        # The derivatives of each state with respect to its three hidden terms.
        candidate_derivative = (1 - update_gate) * (1 - candidate**2) * reset_gate
        reset_derivative = candidate_derivative * hidden_candidate * (1 - reset_gate)
        update_derivative = (previous_states - candidate) * update_gate * (1 - update_gate)
        derivatives = torch.stack([reset_derivative, update_derivative, candidate_derivative], 2)
    states.register_hook(
        partial(_backpropagate_through_time, derivatives, update_gate.detach(), weight_hh.detach())
    )
    return states


@torch.no_grad()
def _compute_previous_states(inputs: Tensor, parameters: Sequence[Tensor]) -> Tensor:
    """Return the hidden state before each frame."""
    hidden_size = parameters[1].shape[1]
    states = [inputs.new_zeros(len(inputs), 1, hidden_size)]
    for chunk in inputs.split(CHUNK_LENGTH, dim=1):
        chunk_states, _ = torch.gru(
            chunk,
            states[-1][None, :, -1],
            list(parameters),
            has_biases=True,
            num_layers=1,
            dropout=0,
            train=False,
            bidirectional=False,
            batch_first=True,
        )
        states.append(chunk_states)
    return torch.cat(states, dim=1)[:, :-1]


def _backpropagate_through_time(
    derivatives: Tensor, update_gates: Tensor, weight_hh: Tensor, gradients: Tensor
) -> Tensor:
    """Add to each state's gradient that of all later states. NumPy has less overhead per call."""
    gradients = gradients.contiguous().clone()
    weight = weight_hh.numpy()
    videos = zip(gradients.numpy(), derivatives.numpy(), update_gates.numpy(), strict=True)
    for gradient, derivative, update_gate in videos:
        for frame in range(len(gradient) - 1, 0, -1):
            through_gates = (derivative[frame] * gradient[frame]).ravel() @ weight
            gradient[frame - 1] += through_gates + update_gate[frame] * gradient[frame]
    return gradients
