"""Average the training losses, check that they are finite, and write them for TensorBoard."""

__lazy_modules__ = ["torch.utils.tensorboard"]

import math
from collections import defaultdict
from pathlib import Path

import torch
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from lls48.errors import TrainingError
from lls48_baselines.types import NamedTensors


class LossLogger:
    """Keeps losses on their device between writes, since reading one makes a GPU wait.

    Args:
        description: Names the stage in an error.
        directory: Receives the event file. With None, nothing is written.
        completed_step_count: An interrupted run's events after this step are discarded.
    """

    def __init__(self, description: str, directory: Path | None, completed_step_count: int) -> None:
        self._description = description
        self._losses: dict[str, list[Tensor]] = defaultdict(list)
        self._writer = directory and SummaryWriter(directory, purge_step=completed_step_count + 1)

    def add_losses(self, losses: NamedTensors) -> None:
        for name, loss in losses.items():
            self._losses[name].append(loss)

    def write_losses(self, step: int) -> None:
        """Write each loss's mean since the last call.

        Raises:
            TrainingError: If a mean is not finite.
        """
        means = {name: float(torch.stack(losses).mean()) for name, losses in self._losses.items()}
        self._losses.clear()
        for name, mean in means.items():
            if not math.isfinite(mean):
                raise TrainingError(
                    f"{self._description} diverged by step {step}: the loss {name!r} is {mean}. "
                    "Lower the stage's learning rate (`rate`), or set precision=fp32."
                )
            self.write_scalar(f"loss/{name}", mean, step)

    def write_scalar(self, name: str, value: float, step: int) -> None:
        if self._writer:
            self._writer.add_scalar(name, value, step)

    def close(self) -> None:
        if self._writer:
            self._writer.close()
