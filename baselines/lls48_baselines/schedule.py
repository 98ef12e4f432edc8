"""The hyperparameters of one training loop: batches, optimizer and learning rate schedule."""

import math
from collections.abc import Iterable
from typing import Any, Literal, Self

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from torch import nn

from lls48_baselines.config import CommaSeparatedTuple, Settings

ADAM_BETA2 = 0.999


class Schedule(Settings):
    """Training hyperparameters of a stage.

    The learning rate is `rate` times a linear warm-up, a cosine annealing factor and an
    exponential or stepwise decay. A method with several parameter groups overrides `groups` and
    `rates`.
    """

    epochs: PositiveInt
    """Number of training epochs."""
    batch: PositiveInt = 64
    """Batch size of one optimizer step, summed over all processes and accumulation steps."""
    optimiser: Literal["adamw", "adam", "sgd"] = "adamw"
    """Optimizer."""
    momentum: float = Field(default=0.9, ge=0, lt=1)
    """Momentum of SGD, or beta1 of Adam and AdamW."""
    weight_decay: NonNegativeFloat = 1e-6
    """Weight decay: decoupled for AdamW, and an L2 penalty for the other optimizers."""
    rate: PositiveFloat = 2e-4
    """Learning rate, before warm-up, cosine annealing and decay are applied."""
    warmup_epochs: NonNegativeFloat = 0
    """Warmup length in epochs, during which the learning rate rises linearly from a tenth."""
    final_share: float = Field(default=0.1, ge=0, le=1)
    """Minimum learning rate of cosine annealing as a fraction of `rate`, reached one epoch after
    the last. 1 disables annealing."""
    decay: float = Field(default=1, gt=0, le=1)
    """Decay factor (gamma) of the learning rate, applied in each epoch after the warm-up or, if
    `drops` is set, at each of those epochs."""
    drops: CommaSeparatedTuple[PositiveInt] | None = None
    """Milestones of a step schedule: the epochs at which `decay` multiplies the learning rate."""
    epoch_share: float = Field(default=1, gt=0, le=1)
    """Fraction of the training set's batches that each epoch samples."""
    max_steps: PositiveInt | None = None
    """Maximum number of optimizer steps per epoch."""
    accumulate: PositiveInt = 1
    """Gradient accumulation steps: the number of micro-batches that each batch is split into, to
    save memory."""

    @model_validator(mode="after")
    def _check_micro_batch_size(self) -> Self:
        if self.accumulate > 1 and self.accumulate > self.batch // 2:
            raise ValueError(
                f"accumulate={self.accumulate} with batch={self.batch} leaves fewer than two "
                "samples in a micro-batch"
            )
        return self

    @classmethod
    def create_adam(cls, epochs: int, rate: float, **fields: Any) -> Self:
        """Create an Adam schedule, by default with a constant rate and no weight decay."""
        defaults: dict[str, Any] = {"optimiser": "adam", "final_share": 1, "weight_decay": 0}
        return cls(epochs=epochs, rate=rate, **defaults | fields)

    @classmethod
    def create_sgd(
        cls, epochs: int, rate: float, warmup: float, decay: float, **fields: Any
    ) -> Self:
        """Create the schedule of the RDV code, which later methods inherited.

        It uses SGD without momentum, `warmup` epochs of warm-up and then exponential decay.
        """
        defaults: dict[str, Any] = {
            "optimiser": "sgd",
            "final_share": 1,
            "momentum": 0,
            "weight_decay": 1e-5,
        }
        return cls(epochs=epochs, rate=rate, warmup_epochs=warmup, decay=decay, **defaults | fields)

    def groups(self, objective: nn.Module) -> list[Iterable[nn.Parameter]]:
        """Return the optimizer's parameter groups, in the order of `rates`."""
        return [objective.parameters()]

    def rates(self, epoch: float) -> list[float]:
        """Return the learning rate of each parameter group after `epoch` (fractional) epochs."""
        return [self.compute_rate(epoch, self.warmup_epochs, self.decay)]

    def build_optimizer(self, objective: nn.Module) -> torch.optim.Optimizer:
        """Build the optimizer over `groups(objective)`."""
        groups = [{"params": list(parameters)} for parameters in self.groups(objective)]
        if self.optimiser == "sgd":
            return torch.optim.SGD(
                groups, lr=self.rate, momentum=self.momentum, weight_decay=self.weight_decay
            )
        optimizer_class = torch.optim.AdamW if self.optimiser == "adamw" else torch.optim.Adam
        return optimizer_class(
            groups,
            lr=self.rate,
            betas=(self.momentum, ADAM_BETA2),
            weight_decay=self.weight_decay,
            fused=True,
        )

    def compute_rate(self, epoch: float, warmup_epochs: float, decay: float) -> float:
        """Compute the learning rate after `epoch` epochs, with a group's warm-up and decay."""
        warmup_factor = min(1, 0.1 + 0.9 * epoch / warmup_epochs) if warmup_epochs else 1
        cosine = (1 + math.cos(math.pi * epoch / (self.epochs + 1))) / 2
        annealing_factor = self.final_share + (1 - self.final_share) * cosine
        if self.drops:
            decay_count: float = sum(epoch >= milestone for milestone in self.drops)
        else:
            decay_count = max(0, int(epoch) - warmup_epochs - 1)
        return float(self.rate * warmup_factor * annealing_factor * decay**decay_count)


class SequenceSchedule(Schedule):
    """The schedule of a temporal model that trains on one whole video per step."""

    batch: int = Field(default=1, ge=1, le=1)
    """Batch size in videos, which is always 1."""
