"""Training on a CPU beside the reference pipeline.

Usage: python -m benchmarks.speed.training_cpu [batches] [augmentation] [swin]
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch

import lls48
from benchmarks.reference import training_pipeline
from benchmarks.support.external_data import write_replica
from benchmarks.support.stage_timer import time_teacher_step
from benchmarks.support.timing import measure_median_seconds, print_speedup
from lls48.frames.resize import ResizeSpec
from lls48_baselines.data.augmentation.batched import BatchAugmentation
from lls48_baselines.data.augmentation.opencv import augment_image
from lls48_baselines.data.augmentation.parameters import SAMPLERS
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.engine.runtime import Runtime, configure_process
from lls48_baselines.schedule import Schedule

SWIN_T = "swin_tiny_patch4_window7_224"


@contextmanager
def use_one_thread() -> Iterator[None]:
    thread_count = torch.get_num_threads()
    cv2.setNumThreads(0)
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(thread_count)


def write_full_hd_dataset(directory: Path) -> tuple[lls48.Dataset, list[Path]]:
    """Return the replica's 1080p cases, and their image paths."""
    if not (directory / "replica").exists():
        write_replica(directory / "replica", "--clips", 64, "--images", "--seed", 11)
    dataset = lls48.open_dataset(directory / "replica/LLS48")
    dataset = dataset.select(case for case in dataset.cases if not case.endswith("0"))
    return dataset, [dataset.root / path for path in dataset.images.paths]


def time_batches(directory: Path) -> None:
    """Ours includes normalization, although training leaves that to the device."""
    dataset, paths = write_full_hd_dataset(directory)
    reference_frames = training_pipeline.ImageFileDataset(paths)
    frames = FrameSequence(dataset, 224)
    rng = np.random.default_rng(0)
    mean = torch.tensor(training_pipeline.MEAN * 255)
    std = torch.tensor(training_pipeline.STD * 255)

    def load_reference_batch() -> object:
        samples = [reference_frames[row] for row in rng.choice(len(paths), 64)]
        return torch.utils.data.default_collate(samples)

    def load_batch() -> object:
        return (frames.load_images(rng.choice(len(paths), 64), rng) - mean) / std

    frames.prepare()
    with use_one_thread():
        baseline_seconds = measure_median_seconds(load_reference_batch, 3)
        seconds = measure_median_seconds(load_batch, 21)
    task = "an augmented batch of 64, on one core"
    print_speedup(task, "the reference", baseline_seconds, seconds)


@use_one_thread()
def time_augmentation(_: Path) -> None:
    """OpenCV against the tensor implementation, which is why a CPU does not use the latter."""
    rng = np.random.default_rng(0)
    images = rng.integers(256, size=(64, 224, 224, 3), dtype=np.uint8)
    for policy, sample_parameters in SAMPLERS.items():
        parameters = [sample_parameters(224, 224, rng) for _ in images]
        module = BatchAugmentation(policy, ResizeSpec(224, 224))
        encoded = module.encode_parameters(parameters)
        tensor_seconds = measure_median_seconds(partial(module, torch.from_numpy(images), encoded))
        opencv_seconds = measure_median_seconds(partial(augment_with_opencv, images, parameters))
        print_speedup(f"{policy} in OpenCV, 64 frames", "tensors", tensor_seconds, opencv_seconds)


def augment_with_opencv(images: np.ndarray, parameters: list) -> np.ndarray:
    return np.stack(list(map(augment_image, images, parameters)))


def time_swin(directory: Path) -> None:
    dataset, paths = write_full_hd_dataset(directory)
    baseline_seconds = training_pipeline.measure_seconds_per_image(
        paths, SWIN_T, batch_size=32, warmup_step_count=2, timed_step_count=6
    )
    configure_process()  # As the CLI does, and only now, so that it does not affect the reference.
    schedule = Schedule(epochs=1, batch=32, max_steps=8)
    seconds = time_teacher_step(dataset, SWIN_T, schedule, directory / "swin") / schedule.batch
    task = f"Swin-T training on {Runtime()}, an image"
    print_speedup(task, "the reference", baseline_seconds, seconds)


BENCHMARKS = {"batches": time_batches, "augmentation": time_augmentation, "swin": time_swin}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory_name:
        os.environ["LLS48_CACHE"] = directory_name
        for name in sys.argv[1:] or BENCHMARKS:
            BENCHMARKS[name](Path(directory_name))
