"""The training loop of every method."""

import statistics
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Literal

import numpy as np
import torch

from lls48.utils.progress import track_progress
from lls48_baselines.engine.checkpoint import CheckpointWriter, TrainingState
from lls48_baselines.engine.loss_logger import LossLogger
from lls48_baselines.engine.prefetch import prefetch_batches
from lls48_baselines.engine.runtime import Runtime
from lls48_baselines.engine.sampler import MicroBatch, MicroBatchSampler
from lls48_baselines.nn.precision import configure_backends
from lls48_baselines.nn.state_dict import clone_to_cpu
from lls48_baselines.recipe import Lesson
from lls48_baselines.types import NamedTensors

RESUME_FILE = "resume.safetensors"
CHECKPOINT_INTERVAL_SECONDS = 60.0
MIN_INTERVAL_TO_SAVE_RATIO = 50
"""A large model is saved less often, since the device idles while it is copied to the host."""
LOG_INTERVAL_STEPS = 50
MIN_STEPS_TO_COMPILE = 500
TIMED_STEP_COUNT = 1000

_TORCH_SEED_STREAM = 1

LoadedMicroBatches = Iterator[tuple[MicroBatch, NamedTensors]]


class Trainer:
    """Trains a lesson's objective, resuming from the checkpoint in `directory` if there is one.

    Args:
        lesson: The objective, its data and its schedule.
        runtime: The device, precision and process group.
        directory: Receives the checkpoint and the TensorBoard events.
        seed: Determines every step's samples, augmentation and dropout.
        compile: Whether to compile. `auto` compiles long stages on a GPU.
    """

    def __init__(
        self,
        lesson: Lesson,
        runtime: Runtime,
        directory: Path,
        seed: int,
        compile: bool | Literal["auto"] = "auto",
    ) -> None:
        self._lesson = lesson
        self._runtime = runtime
        self._directory = directory
        self._sampler = MicroBatchSampler(
            lesson.sample_count, lesson.schedule, seed, runtime.rank, runtime.world_size
        )
        objective = lesson.objective.to(runtime.device)
        scaler = torch.amp.GradScaler(runtime.device.type, enabled=runtime.precision == "fp16")
        self._state = TrainingState(objective, lesson.schedule.build_optimizer(objective), scaler)
        if runtime.run_on_main_process((directory / RESUME_FILE).exists):
            self._state.restore(directory / RESUME_FILE)

        self._has_fixed_shapes = lesson.has_fixed_shapes and self._sampler.batch_size > 1
        is_long = self._sampler.step_count >= MIN_STEPS_TO_COMPILE
        if compile is True or (
            compile == "auto" and self._has_fixed_shapes and is_long and runtime.can_compile
        ):
            objective.model.compile()
        self._compute_losses = objective
        if self._sampler.is_distributed:
            self._compute_losses = runtime.accelerator.prepare_model(objective)
        self._previous_step_end: torch.cuda.Event | None = None
        self._step_durations: deque[float] = deque(maxlen=TIMED_STEP_COUNT)

    def fit(self, description: str) -> NamedTensors:
        """Train to the last step, and return the best epoch's state dict on the CPU.

        Args:
            description: Names the stage in the progress bar and in messages.

        Raises:
            TrainingError: If a loss is not finite.
        """
        state = self._state
        step_count = self._sampler.step_count
        is_main_process = self._runtime.is_main_process
        if state.step:
            self._runtime.log(f"{description}: resuming at step {state.step:,} of {step_count:,}")
        log_directory = self._directory if is_main_process else None
        with (
            self._configure_execution(),
            closing(LossLogger(description, log_directory, state.step)) as loss_logger,
            closing(CheckpointWriter(self._directory / RESUME_FILE)) as checkpoint_writer,
            self._open_micro_batches() as micro_batches,
            track_progress(
                description, step_count, completed=state.step, is_visible=is_main_process
            ) as advance,
        ):
            next_checkpoint_time = time.monotonic() + CHECKPOINT_INTERVAL_SECONDS
            while state.step < step_count:
                start_time = time.monotonic()
                self._train_step(micro_batches, loss_logger)
                self._step_durations.append(time.monotonic() - start_time)
                completed_epochs, step_in_epoch = divmod(state.step, self._sampler.steps_per_epoch)
                is_epoch_end = step_in_epoch == 0
                should_checkpoint = is_main_process and start_time > next_checkpoint_time

                # Logging raises on a non-finite loss, so a diverged state is never checkpointed.
                if should_checkpoint or is_epoch_end or state.step % LOG_INTERVAL_STEPS == 0:
                    loss_logger.write_losses(state.step)
                    learning_rate = state.optimizer.param_groups[0]["lr"]
                    loss_logger.write_scalar("rate", learning_rate, state.step)
                if is_epoch_end:
                    self._finish_epoch(completed_epochs, loss_logger)
                state.elapsed_seconds += time.monotonic() - start_time
                if should_checkpoint:
                    next_checkpoint_time = self._save_checkpoint(checkpoint_writer)
                advance(1)
        if not state.best_state_dict:
            state.best_epoch = self._lesson.schedule.epochs
        return clone_to_cpu(state.best_state_dict or state.objective.model.state_dict())

    def get_statistics(self) -> dict[str, float]:
        """Return the figures about a finished run, under their keys in `stage.json`."""
        return {
            "kept_epoch": self._state.best_epoch,
            "items_trained": self._sampler.step_count * self._sampler.batch_size,
            "batch": self._sampler.batch_size,
            "accumulate": self._lesson.schedule.accumulate,
            "seconds": round(self._state.elapsed_seconds, 2),
            "seconds_waiting_for_data": round(self._state.data_wait_seconds, 2),
            "median_step_seconds": round(statistics.median(self._step_durations or [0]), 5),
        }

    @contextmanager
    def _configure_execution(self) -> Iterator[None]:
        """Select backends within this context, and free the device's memory after it."""
        allow_tf32 = self._runtime.precision != "fp32"
        try:
            with configure_backends(autotune=self._has_fixed_shapes, allow_tf32=allow_tf32):
                yield
        finally:
            if self._sampler.is_distributed:  # The accelerator holds every model that it prepared.
                self._runtime.accelerator.free_memory()

    @contextmanager
    def _open_micro_batches(self) -> Iterator[LoadedMicroBatches]:
        def load_batch(micro_batch: MicroBatch) -> NamedTensors:
            rng = np.random.default_rng(micro_batch.seed)
            return self._lesson.load_batch(micro_batch.sample_indices, rng)

        micro_batches = self._sampler.iter_micro_batches(self._state.step)
        with closing(prefetch_batches(load_batch, micro_batches, self._runtime.device)) as batches:
            yield zip(self._sampler.iter_micro_batches(self._state.step), batches, strict=True)

    def _train_step(self, micro_batches: LoadedMicroBatches, loss_logger: LossLogger) -> None:
        state = self._state
        schedule = self._lesson.schedule
        epoch = state.step / self._sampler.steps_per_epoch
        for group, rate in zip(state.optimizer.param_groups, schedule.rates(epoch), strict=True):
            group["lr"] = rate
        if not (state.objective.training and state.objective.model.training):
            state.objective.train()

        for index in range(schedule.accumulate):
            request_time = time.monotonic()
            micro_batch, batch = next(micro_batches)
            state.data_wait_seconds += time.monotonic() - request_time
            seed_sequence = np.random.SeedSequence([*micro_batch.seed, _TORCH_SEED_STREAM])
            torch.manual_seed(int(seed_sequence.generate_state(1)[0]))
            skips_sync = self._sampler.is_distributed and index < schedule.accumulate - 1
            no_sync = self._runtime.accelerator.no_sync
            with no_sync(self._compute_losses) if skips_sync else nullcontext():
                losses = self._run_backward(batch, int(epoch), micro_batch.loss_weight)
            loss_logger.add_losses(losses)

        state.scaler.step(state.optimizer)
        state.scaler.update()
        state.optimizer.zero_grad()
        state.objective.after_step()
        state.step += 1
        self._wait_for_previous_step()

    def _run_backward(self, batch: NamedTensors, epoch: int, loss_weight: float) -> NamedTensors:
        batch = self._lesson.transform(batch)
        with self._runtime.autocast():
            losses = self._compute_losses(batch, epoch)
        total_loss = torch.stack(list(losses.values())).sum()
        self._state.scaler.scale(loss_weight * total_loss).backward()
        return {name: loss.detach() for name, loss in losses.items()}

    def _wait_for_previous_step(self) -> None:
        """Keep the host at most one step ahead of a GPU, so that its clock times the steps."""
        if self._runtime.device.type == "cuda":
            if self._previous_step_end:
                self._previous_step_end.synchronize()
            self._previous_step_end = torch.cuda.current_stream().record_event()

    def _finish_epoch(self, completed_epochs: int, loss_logger: LossLogger) -> None:
        state = self._state
        if self._lesson.after_epoch:
            self._lesson.after_epoch(completed_epochs)
        if self._lesson.validate is None:
            return
        score = self._lesson.validate()
        loss_logger.write_scalar("validation", score, state.step)
        if score > state.best_score:
            state_dict = state.objective.model.state_dict()
            state.best_state_dict = {name: tensor.clone() for name, tensor in state_dict.items()}
            state.best_epoch = completed_epochs
            state.best_score = score

    def _save_checkpoint(self, writer: CheckpointWriter) -> float:
        """Start writing a checkpoint, and return the time at which the next is due."""
        start_time = time.monotonic()
        writer.save(self._state)
        save_seconds = time.monotonic() - start_time
        interval = max(CHECKPOINT_INTERVAL_SECONDS, MIN_INTERVAL_TO_SAVE_RATIO * save_seconds)
        return time.monotonic() + interval
