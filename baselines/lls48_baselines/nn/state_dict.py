"""Copy and rename the tensors of a state dict."""

import torch

from lls48_baselines.types import NamedTensors


def clone_to_cpu(tensors: NamedTensors) -> NamedTensors:
    """Return contiguous copies on the CPU, which later training steps do not modify."""
    return {
        name: tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }


def strip_prefix(prefix: str, tensors: NamedTensors) -> NamedTensors:
    """Return the tensors whose names start with `prefix`, under the rest of their names."""
    return {
        name.removeprefix(prefix): tensor
        for name, tensor in tensors.items()
        if name.startswith(prefix)
    }


def add_prefix(prefix: str, tensors: NamedTensors) -> NamedTensors:
    return {prefix + name: tensor for name, tensor in tensors.items()}
