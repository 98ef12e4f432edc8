"""Contexts that choose the precision and the kernels of PyTorch's operations."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch
from torch.backends import cudnn


def disable_autocast(device: torch.device) -> AbstractContextManager[object]:
    """Return a context without autocast, also on devices such as `meta` that do not support it."""
    if torch.amp.is_autocast_available(device.type):
        return torch.autocast(device.type, enabled=False)
    return nullcontext()


@contextmanager
def configure_backends(*, autotune: bool = False, allow_tf32: bool = False) -> Iterator[None]:
    """Select CUDA kernels within a block, and restore the caller's choices afterwards.

    Args:
        autotune: Whether cuDNN times its algorithms for each new input shape.
        allow_tf32: Whether cuDNN may round float32 inputs to 10 bits, as it does by default.
    """
    with cudnn.flags(
        enabled=cudnn.enabled,
        benchmark=autotune,
        deterministic=cudnn.deterministic,
        allow_tf32=allow_tf32,
    ):
        yield
