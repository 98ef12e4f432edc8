"""One LLS48-sized fold of `curconmix-plus` with Swin-B, beside two other pipelines.

Ours is timed whole through the command line, with an empty compilation cache. The peers are timed
for part of an epoch and projected to the same number of images. They are charged for no start-up,
checkpoint, hard pair or temporal model, and the plain loop for one compilation.
"""

import json
import os
import statistics
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

import torch

import lls48
from benchmarks.reference import training_pipeline
from benchmarks.support import gpu_inputs
from benchmarks.support.stage_timer import repeat_first_batch, time_teacher_step
from benchmarks.support.timing import LLS48_COMMAND, measure_module, measure_process
from lls48_baselines.engine import trainer
from lls48_baselines.schedule import Schedule
from lls48_baselines.training.experiment import Experiment

BACKBONE = "swin_base_patch4_window7_224"
LLS48_SETTINGS = {"pretrain.epochs": "7", "mrtt.strides": "4,5,6"}
"""What the `paper` preset selects on the real dataset."""
REFERENCE_STEPS = 24


@contextmanager
def sample_utilization() -> Iterator[list[tuple[float, float]]]:
    """Collect the time and the GPU's own percentage of time in kernels, five times a second."""
    command = ["nvidia-smi", f"--id=GPU-{torch.cuda.get_device_properties(0).uuid}"]
    command += ["--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "--loop-ms=200"]
    samples = []
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:

        def read_samples() -> None:
            for line in process.stdout:
                samples.append((time.time(), float(line)))

        reader = threading.Thread(target=read_samples)
        reader.start()
        try:
            yield samples
        finally:
            process.terminate()
            reader.join()


def format_utilization(samples: list[tuple[float, float]], start: float, end: float) -> str:
    percentages = [percentage for sample_time, percentage in samples if start <= sample_time <= end]
    return f"{statistics.mean(percentages):.0f}%" if percentages else ""


class FoldBenchmark:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._prepare_seconds: float | None = None
        self._train_seconds: float | None = None

    @cached_property
    def _dataset(self) -> lls48.Dataset:
        return gpu_inputs.write_full_size_dataset(self._directory / "data")

    def time_ours(self) -> Iterator[str]:
        weights_path = self._directory / "weights.safetensors"
        gpu_inputs.write_weights(BACKBONE, weights_path)
        data_option = ["--data", self._dataset.root]
        self._prepare_seconds = measure_process(*LLS48_COMMAND, "prepare", *data_option).seconds
        yield f"`lls48 prepare` on {len(self._dataset):,} 1080p PNGs: {self._prepare_seconds:.0f} s"

        run_directory = self._directory / "run"
        command = [*LLS48_COMMAND, "train", "curconmix-plus", "--fold", 0, "--out", run_directory]
        for key, value in (LLS48_SETTINGS | {"weights": weights_path}).items():
            command += ["--set", f"{key}={value}"]
        with self._use_compilation_cache("ours"), sample_utilization() as samples:
            self._train_seconds = measure_process(*command, *data_option).seconds

        yield "\n| Stage | Seconds | Median step, ms | Peak memory, GB | GPU busy |"
        yield "|---|---|---|---|---|"
        step_seconds = {}
        for path, stage in gpu_inputs.read_stage_records(run_directory):
            name = stage["inputs"]["name"]
            end_time = path.stat().st_mtime
            busy = format_utilization(samples, end_time - stage["seconds_in_all"], end_time)
            step_seconds[name] = stage.get("median_step_seconds")
            step = f"{1000 * step_seconds[name]:.1f}" if step_seconds[name] else ""
            memory = stage["peak_memory_bytes"] / 1e9
            yield f"| {name} | {stage['seconds_in_all']:.1f} | {step} | {memory:.1f} | {busy} |"
        busy = format_utilization(samples, 0, time.time())
        yield f"| `lls48 train`, whole | {self._train_seconds:.0f} | | | {busy} |"

        schedule = Schedule(epochs=1)
        with (
            self._use_compilation_cache("ours"),
            patch.object(trainer, "prefetch_batches", repeat_first_batch),
        ):
            limit = time_teacher_step(self._dataset, BACKBONE, schedule, self._directory / "limit")
        yield (
            f"\nThe teacher's step takes {step_seconds['teacher'] / limit:.2f} times the "
            f"{1000 * limit:.1f} ms of one on a batch that is already on the device."
        )

    def time_peers(self) -> Iterator[str]:
        training_count, inference_count = self._count_images()
        yield f"A fold has {training_count:,} training and {inference_count:,} inference images.\n"

        jpeg_directory = self._directory / "jpegs"
        gpu_inputs.write_resized_jpegs(self._dataset, jpeg_directory)
        with self._use_compilation_cache("plain"):
            measurement = measure_module(
                "benchmarks.reference.plain_loop", jpeg_directory, BACKBONE
            )
        plain = json.loads(measurement.output)
        plain_seconds = (
            plain["compile_seconds"]
            + training_count * plain["seconds_per_training_image"]
            + inference_count * plain["seconds_per_inference_image"]
        )
        yield (
            f"- Plain loop: {plain['compile_seconds']:.0f} s compiling, "
            f"{1 / plain['seconds_per_training_image']:,.0f} images a second in training and "
            f"{1 / plain['seconds_per_inference_image']:,.0f} in inference; "
            f"{plain_seconds:,.0f} s projected."
        )
        if self._train_seconds:
            yield f"  Ours is **{plain_seconds / self._train_seconds:.2f}×** as fast."

        paths = [self._dataset.root / path for path in self._dataset.images.paths]
        seconds_per_image = training_pipeline.measure_seconds_per_image(
            paths,
            BACKBONE,
            batch_size=64,
            warmup_step_count=REFERENCE_STEPS // 3,
            timed_step_count=REFERENCE_STEPS,
        )
        reference_seconds = training_count * seconds_per_image
        yield (
            f"- Reference pipeline: {1 / seconds_per_image:,.0f} images a second; "
            f"{reference_seconds:,.0f} s projected, without inference."
        )
        if self._train_seconds:
            speedup = reference_seconds / (self._prepare_seconds + self._train_seconds)
            yield f"  Ours, with `lls48 prepare`, is **{speedup:.1f}×** as fast."

    def _count_images(self) -> tuple[int, int]:
        """Return how many images the backbone sees in a fold's training and in its inference."""
        experiment = Experiment.from_preset(
            "curconmix-plus", self._dataset, overrides=LLS48_SETTINGS
        )
        settings = experiment.settings
        plan = experiment.get_fold_plan(0)
        validated_epochs = settings.teacher.epochs + settings.student.epochs
        images_per_epoch = len(plan.train) // settings.teacher.batch * settings.teacher.batch
        extraction_count = (
            3 * len(plan.train) + len(plan.validation) + len(plan.predict_stage.frames)
        )
        return (
            (settings.pretrain.epochs + validated_epochs) * images_per_epoch,
            validated_epochs * len(plan.validation) + extraction_count,
        )

    @contextmanager
    def _use_compilation_cache(self, name: str) -> Iterator[None]:
        directory = self._directory / f"compiled-{name}"
        variables = {
            "TORCHINDUCTOR_CACHE_DIR": str(directory),
            "TRITON_CACHE_DIR": str(directory / "triton"),
        }
        with patch.dict(os.environ, variables):
            yield
