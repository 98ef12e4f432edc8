"""Run one stage, with gradient accumulation if the device's memory requires it."""

import logging
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch
from torch import nn

from lls48.errors import TrainingError
from lls48_baselines.config import MethodSettings
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.engine.runtime import Runtime
from lls48_baselines.engine.sampler import MIN_MICRO_BATCH_SIZE
from lls48_baselines.engine.trainer import Trainer
from lls48_baselines.recipe import Lesson, Stage
from lls48_baselines.types import NamedTensors

logger = logging.getLogger(__name__)


@dataclass(kw_only=True)
class StageRunner:
    """The `Engine` that a stage receives."""

    stage: Stage
    runtime: Runtime
    settings: MethodSettings
    directory: Path
    description: str
    load_output: Callable[[Stage], NamedTensors]
    statistics: dict[str, float] = field(default_factory=dict)
    _accumulate_override: int | None = None
    """Replaces the schedule's `accumulate`, after an attempt that ran out of memory."""

    @property
    def device(self) -> torch.device:
        return self.runtime.device

    def run(self) -> NamedTensors:
        """Return the stage's output. The caller's random number generators keep their state.

        Raises:
            TrainingError: If training diverges, or the stage does not fit in the GPU's memory.
        """
        is_cuda = self.device.type == "cuda"
        with torch.random.fork_rng([self.device] if is_cuda else []):
            output = self._run_until_it_fits()
        if is_cuda:
            if self.statistics:  # Reference cycles keep a trained objective on the device.
                self.runtime.accelerator.free_memory()
            self.statistics["peak_memory_bytes"] = torch.cuda.max_memory_allocated()
        return output

    def output(self, stage: Stage) -> NamedTensors:
        return self.load_output(stage)

    def infer(self, model: nn.Module, frames: FrameSequence) -> NamedTensors:
        return self.runtime.infer(model, frames)

    def fit(self, lesson: Lesson) -> NamedTensors:
        accumulate = self._accumulate_override or lesson.schedule.accumulate
        schedule = lesson.schedule.model_copy(update={"accumulate": accumulate})
        trainer = Trainer(
            replace(lesson, schedule=schedule),
            self.runtime,
            self.directory,
            seed=zlib.crc32(f"{self.settings.seed} {self.stage.name}".encode()),
            compile=self.settings.compile,
        )
        try:
            state_dict = trainer.fit(self.description)
        except torch.OutOfMemoryError:
            self._increase_accumulation(lesson, accumulate)
            raise _RetryStageError from None
        self.statistics = trainer.get_statistics()
        return state_dict

    def _run_until_it_fits(self) -> NamedTensors:
        """Rebuild the stage for each attempt, since a failed step may have changed its buffers."""
        while True:
            if self.device.type == "cuda":
                torch.cuda.reset_peak_memory_stats()
            # The same for every stage, so that a randomly initialized backbone is one network.
            torch.manual_seed(self.settings.seed)
            try:
                return self.stage.run(self)
            except _RetryStageError:
                pass
            except torch.OutOfMemoryError:
                raise TrainingError(
                    f"{self.description} ran out of GPU memory outside its training steps. Stop "
                    "other processes on the GPU, or set ACCELERATE_USE_CPU=1."
                ) from None
            # Only here has the traceback released the failed attempt's tensors.
            self.runtime.accelerator.free_memory()

    def _increase_accumulation(self, lesson: Lesson, accumulate: int) -> None:
        """Halve the micro-batches of the next attempt, or raise an error that names a setting."""
        failure = f"{self.description} ran out of GPU memory"
        batch_size = min(lesson.schedule.batch, lesson.sample_count)
        max_accumulate = batch_size // (MIN_MICRO_BATCH_SIZE * self.runtime.world_size)
        if accumulate >= max_accumulate:
            advice = "Set fewer or narrower temporal layers"
            if lesson.has_fixed_shapes:
                advice = "Set a smaller `size` or `backbone`"
            raise TrainingError(
                f"{failure}, and its batch size of {batch_size} cannot be split further than "
                f"accumulate={accumulate}. {advice}, or set ACCELERATE_USE_CPU=1.",
                hint="`train --dry-run` lists the settings.",
            )
        self._accumulate_override = min(2 * accumulate, max_accumulate)
        group = next((name for name, value in self.settings if value is lesson.schedule), "STAGE")
        setting = f"{group}.accumulate={self._accumulate_override}"
        if self.runtime.world_size > 1:  # The other processes are in the middle of the step.
            raise TrainingError(f"{failure}. Train again with the setting {setting}.")
        logger.warning("%s. Continuing with gradient accumulation, as %s.", failure, setting)


class _RetryStageError(Exception):
    """Unwinds a stage that is to be run again with smaller micro-batches."""
