"""Run a frame model over many frames, in batches that fit the device's memory."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor, nn

from lls48.errors import TrainingError
from lls48.utils.progress import track_progress
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.engine.prefetch import prefetch_batches
from lls48_baselines.nn.precision import configure_backends
from lls48_baselines.types import NamedTensors

CUDA_IMAGES_PER_BATCH = 128
CPU_IMAGES_PER_BATCH = 32


def infer_shard(
    model: nn.Module, frames: FrameSequence, device: torch.device, rank: int, world_size: int
) -> NamedTensors:
    """Return the outputs for the `rank`-th of `world_size` contiguous shards of `frames`.

    The tensors are on the CPU, with one row for each frame. An empty shard has no tensors.
    """
    image_count = CUDA_IMAGES_PER_BATCH if device.type == "cuda" else CPU_IMAGES_PER_BATCH
    batch_size = max(1, image_count // frames.window_length)
    batch_rows = np.split(np.arange(len(frames)), range(batch_size, len(frames), batch_size))
    batch_indices = np.array_split(np.arange(len(batch_rows)), world_size)[rank].tolist()

    def load_batch(batch_index: int) -> NamedTensors:
        return {"images": frames.load_images(batch_rows[batch_index])}

    frames.prepare()
    outputs = []
    with (
        track_progress("Predicting", len(batch_indices), is_visible=rank == 0) as advance,
        configure_backends(),
        torch.no_grad(),
    ):
        for batch in prefetch_batches(load_batch, batch_indices, device):
            outputs += _run_within_memory(model, batch["images"])
            advance(1)
    return concatenate_on_cpu(outputs) if outputs else {}


def concatenate_on_cpu(outputs: Sequence[NamedTensors]) -> NamedTensors:
    if len(outputs) == 1:
        return {name: tensor.cpu() for name, tensor in outputs[0].items()}
    return {name: torch.cat([output[name] for output in outputs]).cpu() for name in outputs[0]}


def _run_within_memory(model: nn.Module, images: Tensor) -> list[NamedTensors]:
    """Return the outputs for `images`, halving the batch until it fits."""
    with suppress(torch.OutOfMemoryError):
        return [model(images)]
    if len(images) == 1:
        raise TrainingError(
            "The GPU ran out of memory for a batch size of 1. Stop other processes that use it, or "
            "set ACCELERATE_USE_CPU=1."
        )
    return [output for half in images.chunk(2) for output in _run_within_memory(model, half)]
