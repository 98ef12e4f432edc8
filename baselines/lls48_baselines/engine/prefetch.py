"""Load batches in background threads, and copy them to the device."""

import os
from collections.abc import Callable, Generator, Iterable

import torch

from lls48.utils.parallel import get_cpu_count, map_in_order
from lls48_baselines.types import NamedTensors

MAX_LOADER_THREADS = 6


def prefetch_batches[Key](
    load_batch: Callable[[Key], NamedTensors], keys: Iterable[Key], device: torch.device
) -> Generator[NamedTensors]:
    """Yield `load_batch(key)` on `device` for each of `keys`, in order."""
    is_cuda = device.type == "cuda"

    def load_pinned_batch(key: Key) -> NamedTensors:
        with torch.cuda.device(device):
            return {name: tensor.pin_memory() for name, tensor in load_batch(key).items()}

    load = load_pinned_batch if is_cuda else load_batch
    for batch in map_in_order(load, keys, _count_loader_threads(device)):
        yield {name: tensor.to(device, non_blocking=is_cuda) for name, tensor in batch.items()}


def _count_loader_threads(device: torch.device) -> int:
    if device.type == "cpu":  # The model's own threads occupy every core.
        return 1
    cores_per_process = get_cpu_count() // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    return min(max(1, cores_per_process - 1), MAX_LOADER_THREADS)
