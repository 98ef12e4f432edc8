"""A competent plain training loop: timm, bf16, fused AdamW, `torch.compile` and a `DataLoader`.

Usage: python -m benchmarks.reference.plain_loop JPEG_DIRECTORY BACKBONE
It prints its timings as JSON.
"""

import itertools
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import timm
import torch

from benchmarks.reference import training_pipeline
from lls48.utils.parallel import get_cpu_count

BATCH_SIZE = 64
WARMUP_STEPS = 20
TIMED_STEPS = 100


def time_steps(run_step: Callable[[], None]) -> tuple[float, float]:
    """Return the seconds that compilation added to the warm-up, and the seconds of a later step."""
    durations = []
    for step_count in (WARMUP_STEPS, TIMED_STEPS):
        start_time = time.perf_counter()
        for _ in range(step_count):
            run_step()
        torch.accelerator.synchronize()
        durations.append(time.perf_counter() - start_time)
    step_seconds = durations[1] / TIMED_STEPS
    return durations[0] - WARMUP_STEPS * step_seconds, step_seconds


def main(jpeg_directory: Path, backbone: str) -> dict[str, float]:
    cv2.setNumThreads(0)
    torch.backends.cudnn.benchmark = True
    image_count = BATCH_SIZE * (WARMUP_STEPS + TIMED_STEPS)
    paths = list(itertools.islice(itertools.cycle(jpeg_directory.iterdir()), image_count))
    frames = training_pipeline.ImageFileDataset(paths)
    loader = torch.utils.data.DataLoader(
        frames, BATCH_SIZE, shuffle=True, num_workers=get_cpu_count() - 1, pin_memory=True
    )
    batches = iter(loader)
    with torch.device("cuda"):
        model = timm.create_model(backbone, num_classes=frames.num_classes)
    model = torch.compile(model.to(memory_format=torch.channels_last))
    optimizer = torch.optim.AdamW(model.parameters(), 2e-4, weight_decay=1e-6, fused=True)
    rng = np.random.default_rng(0)

    def run_training_step() -> None:
        images, targets = (tensor.cuda(non_blocking=True) for tensor in next(batches))
        mixup_lambda = rng.beta(0.4, 0.4)
        order = torch.randperm(BATCH_SIZE, device="cuda")
        with torch.autocast("cuda", torch.bfloat16):
            logits = model(images.lerp(images[order], mixup_lambda))
            loss = torch.nn.functional.binary_cross_entropy_with_logits(
                logits, targets.lerp(targets[order], mixup_lambda), reduction="sum"
            )
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    inference_images = torch.randn(BATCH_SIZE, 3, 224, 224, device="cuda")

    @torch.no_grad()
    @torch.autocast("cuda", torch.bfloat16)
    @torch.compiler.set_stance("force_eager")  # One fold would not repay a second compilation.
    def run_inference_step() -> None:
        model(inference_images)

    compile_seconds, step_seconds = time_steps(run_training_step)
    model.eval()
    _, inference_step_seconds = time_steps(run_inference_step)
    return {
        "compile_seconds": compile_seconds,
        "seconds_per_training_image": step_seconds / BATCH_SIZE,
        "seconds_per_inference_image": inference_step_seconds / BATCH_SIZE,
    }


if __name__ == "__main__":
    print(json.dumps(main(Path(sys.argv[1]), sys.argv[2])))
