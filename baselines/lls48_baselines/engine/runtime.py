"""The device, its autocast precision, and the process group of a `torchrun`."""

__lazy_modules__ = ["accelerate", "accelerate.utils", "cv2"]

import ctypes
import logging
import os
import platform
import shutil
import sysconfig
from collections.abc import Callable
from copy import copy
from datetime import timedelta
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Self, cast

import cv2
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from accelerate.utils import broadcast_object_list, gather_object, parse_flag_from_env
from torch import nn

from lls48.errors import InputError
from lls48_baselines.config import Precision
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.engine.batch_inference import concatenate_on_cpu, infer_shard
from lls48_baselines.types import NamedTensors

logger = logging.getLogger(__name__)

MIN_TRITON_CAPABILITY = (8, 0)
PROCESS_GROUP_TIMEOUT = timedelta(hours=12)
"""One process may fill the frame cache for an hour while the others wait."""

_AUTOCAST_DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}
_GLIBC_M_TRIM_THRESHOLD = -1
_GLIBC_M_MMAP_MAX = -4


class Runtime:
    """Where and how tensors are computed. An entry point creates one, and passes it on.

    Args:
        precision: The autocast precision. `auto` selects the fastest that the device supports.
    """

    def __init__(self, precision: Precision = "auto") -> None:
        self.accelerator = _get_accelerator()
        self.device: torch.device = self.accelerator.device
        self.precision = _resolve_precision(precision, self.device)
        self.world_size: int = self.accelerator.num_processes
        self.rank: int = self.accelerator.process_index

    def __str__(self) -> str:
        is_cuda = self.device.type == "cuda"
        device_name = torch.cuda.get_device_name(self.device) if is_cuda else self.device.type
        count_prefix = f"{self.world_size} × " if self.world_size > 1 else ""
        return f"{count_prefix}{device_name}, {self.precision}"

    @property
    def is_main_process(self) -> bool:
        return self.rank == 0

    @property
    def can_compile(self) -> bool:
        """Whether Triton has what it needs: a recent GPU, a C compiler and Python's headers."""
        return (
            self.device.type == "cuda"
            and torch.cuda.get_device_capability(self.device) >= MIN_TRITON_CAPABILITY
            and find_spec("triton") is not None
            and any(map(shutil.which, ("gcc", "clang")))
            and Path(sysconfig.get_path("include"), "Python.h").exists()
        )

    def with_precision(self, precision: Precision) -> Self:
        """Return a runtime with the same device and process group, and another precision."""
        runtime = copy(self)
        runtime.precision = _resolve_precision(precision, self.device)
        return runtime

    def autocast(self) -> torch.autocast:
        dtype = _AUTOCAST_DTYPES.get(self.precision)
        return torch.autocast(self.device.type, dtype, enabled=dtype is not None)

    def infer(self, model: nn.Module, frames: FrameSequence) -> NamedTensors:
        """Return the outputs of `model` for each unaugmented frame, in order, on the CPU."""
        model.to(self.device).eval()
        with self.autocast():
            outputs = infer_shard(model, frames, self.device, self.rank, self.world_size)
        return concatenate_on_cpu(gather_object([outputs] if outputs else []))

    def log(self, message: str) -> None:
        """Log `message` once, however many processes there are."""
        if self.is_main_process:
            logger.info("%s", message)

    def run_on_main_process[Result](self, function: Callable[[], Result]) -> Result:
        """Call `function` in the main process, and return its result in all of them.

        Raises:
            InputError: In every process, if `function` raises it.
        """
        if self.world_size == 1:
            return function()
        outcome: object
        try:
            outcome = function() if self.is_main_process else None
        except InputError as error:
            outcome = error
        (outcome,) = broadcast_object_list([outcome])
        if isinstance(outcome, InputError):
            raise outcome
        return cast(Result, outcome)

    def wait_for_all_processes(self) -> None:
        self.accelerator.wait_for_everyone()

    def destroy_process_group(self) -> bool:
        """Stop the group's threads, which could abort the exit. Return `is_main_process`."""
        self.wait_for_all_processes()
        self.accelerator.end_training()
        return self.is_main_process


def configure_process() -> None:
    """Tune process-wide settings. Only a program's entry point may call this."""
    cv2.setNumThreads(0)  # Frames are small, so each data loader thread processes one.
    if _should_use_cpu() and platform.libc_ver()[0] == "glibc":
        # glibc would return each large tensor to the system, and fault it in again in every step.
        libc = ctypes.CDLL(None)
        libc.mallopt(_GLIBC_M_TRIM_THRESHOLD, 2**31 - 1)
        libc.mallopt(_GLIBC_M_MMAP_MAX, 0)


def _should_use_cpu() -> bool:
    is_single_process = os.environ.get("WORLD_SIZE", "1") == "1"
    can_use_mps = torch.backends.mps.is_available() and is_single_process
    has_gpu = torch.cuda.is_available() or can_use_mps
    return parse_flag_from_env("ACCELERATE_USE_CPU") or not has_gpu


@cache
def _get_accelerator() -> Accelerator:
    handlers = [
        InitProcessGroupKwargs(backend=None, timeout=PROCESS_GROUP_TIMEOUT),
        DistributedDataParallelKwargs(gradient_as_bucket_view=True),
    ]
    return Accelerator(cpu=_should_use_cpu(), mixed_precision="no", kwargs_handlers=handlers)


def _resolve_precision(precision: Precision, device: torch.device) -> Precision:
    if precision != "auto":
        return precision
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    # Without these instructions a CPU emulates bfloat16, which is slower than float32.
    has_native_bf16 = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return "bf16" if has_native_bf16 else "fp32"
