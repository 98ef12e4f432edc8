"""Select each step's samples, as a function of the seed and the step index alone."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lls48.errors import ConfigurationError
from lls48_baselines.schedule import Schedule
from lls48_baselines.types import IndexArray

MIN_MICRO_BATCH_SIZE = 2
"""Batch normalization needs two samples."""

_SHUFFLE_STREAM = 0
_MICRO_BATCH_STREAM = 1


@dataclass(frozen=True)
class MicroBatch:
    """The part of a batch that one process runs in one forward pass."""

    sample_indices: IndexArray
    seed: tuple[int, ...]
    loss_weight: float
    """Scales its mean loss, so that the gradient averaged over processes is the whole batch's."""


class MicroBatchSampler:
    """Shuffles each epoch, drops its last incomplete batch, and splits batches among processes.

    Raises:
        ConfigurationError: If a batch is too small for `schedule.accumulate` micro-batches.
    """

    def __init__(
        self, sample_count: int, schedule: Schedule, seed: int, rank: int = 0, world_size: int = 1
    ) -> None:
        self._sample_count = sample_count
        self._seed = seed
        self.batch_size = min(schedule.batch, sample_count)
        self.steps_per_epoch = min(
            math.ceil(sample_count // self.batch_size * schedule.epoch_share),
            schedule.max_steps or sample_count,
        )
        self.step_count = self.steps_per_epoch * schedule.epochs
        # Every process runs the whole of a batch that is too small to split, such as one video.
        self.is_distributed = 1 < world_size <= self.batch_size // MIN_MICRO_BATCH_SIZE
        self._rank = rank if self.is_distributed else 0
        self._world_size = world_size if self.is_distributed else 1
        self._micro_batch_count = self._world_size * schedule.accumulate
        min_batch_size = self._micro_batch_count * MIN_MICRO_BATCH_SIZE
        if schedule.accumulate > 1 and self.batch_size < min_batch_size:
            raise ConfigurationError(
                f"accumulate={schedule.accumulate} needs a batch size of at least "
                f"{min_batch_size}, but it is {self.batch_size}. Lower accumulate."
            )

    def iter_micro_batches(self, first_step: int) -> Iterator[MicroBatch]:
        """Yield this process's `schedule.accumulate` micro-batches of each step."""
        permutation = np.empty(0, np.int64)
        for step in range(first_step, self.step_count):
            epoch, step_in_epoch = divmod(step, self.steps_per_epoch)
            if step_in_epoch == 0 or step == first_step:
                rng = np.random.default_rng([self._seed, _SHUFFLE_STREAM, epoch])
                permutation = rng.permutation(self._sample_count)
            start = step_in_epoch * self.batch_size
            batch = permutation[start : start + self.batch_size]
            splits = np.array_split(batch, self._micro_batch_count)
            for index in range(self._rank, len(splits), self._world_size):
                yield MicroBatch(
                    sample_indices=splits[index],
                    seed=(self._seed, _MICRO_BATCH_STREAM, step, index),
                    loss_weight=self._world_size * len(splits[index]) / self.batch_size,
                )
