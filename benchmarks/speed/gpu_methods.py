"""Each `paper` preset's speed and peak memory, within the memory of a 24 GB card.

Usage: python -m benchmarks.speed.gpu_methods WORK_DIRECTORY METHOD... It prints a Markdown table.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks.support import gpu_inputs
from lls48 import Dataset
from lls48_baselines import open_models, train
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.engine import trainer
from lls48_baselines.engine.runtime import Runtime
from lls48_baselines.methods.registry import METHODS
from lls48_baselines.schedule import Schedule

MEMORY_LIMIT_BYTES = 22 * 2**30
"""What a 24 GB card leaves beside the CUDA context and a desktop."""
CASE_COUNT = 10
FRAME_STEP_COUNT = 12
VIDEO_EPOCH_COUNT = 12


def shorten_preset(method: str) -> dict[str, object]:
    """Return settings with enough steps of each stage for a median, and with random weights."""
    preset = METHODS[method].preset("paper", "", {})
    values_by_suffix = {"weights": "random", "teachers": 1, "first_checkpoint": 1, "inner_folds": 2}
    suffixes = {key: key.rpartition(".")[2] for key in preset.to_flat_dict()}
    settings = {key: values_by_suffix[s] for key, s in suffixes.items() if s in values_by_suffix}
    for name, schedule in preset:
        if isinstance(schedule, Schedule):
            is_temporal = schedule.batch == 1 or name.startswith("temporal")
            settings[f"{name}.epochs"] = VIDEO_EPOCH_COUNT if is_temporal else 1
            settings[f"{name}.max_steps"] = FRAME_STEP_COUNT
    return settings | ({"pretrain.curriculum": "ivt"} if "pretrain.epochs" in settings else {})


def time_prediction(run_directory: Path, dataset: Dataset) -> float:
    """Return the frames per second of a loaded model's second pass over `dataset`."""
    (model,) = open_models([run_directory])
    predictor = model.folds[0].load_predictor()
    frames = FrameSequence(dataset, model.size, model.window_length)
    runtime = Runtime()
    predictor.predict_logits(frames, runtime)
    start_time = time.perf_counter()
    predictor.predict_logits(frames, runtime)
    return len(frames) / (time.perf_counter() - start_time)


def describe_stages(run_directory: Path) -> Iterator[str]:
    described_kinds = set()
    for _, stage in gpu_inputs.read_stage_records(run_directory):
        if "batch" in stage and stage["inputs"]["kind"] not in described_kinds:
            described_kinds.add(stage["inputs"]["kind"])
            rate = stage["batch"] / stage["median_step_seconds"]
            accumulation = f" (accumulate={stage['accumulate']})" * (stage["accumulate"] > 1)
            yield f"{stage['inputs']['name']} {rate:,.0f}{accumulation}"


def main(directory: Path, methods: list[str]) -> None:
    total_bytes = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(min(1.0, MEMORY_LIMIT_BYTES / total_bytes))
    trainer.MIN_STEPS_TO_COMPILE = 0  # Whole stages are long enough to be compiled.
    dataset = gpu_inputs.write_small_dataset(directory / "data", CASE_COUNT)
    print("| Method | Training, images or videos/s | Prediction, frames/s | Peak memory, GB |")
    print("|---|---|---|---|")
    for method in methods:
        run_directory = directory / method
        level = None if "triplet" in METHODS[method].levels else "step"
        train(
            method, dataset, run_directory, settings=shorten_preset(method), folds=[0], level=level
        )
        stages = gpu_inputs.read_stage_records(run_directory)
        peak_bytes = max(stage["peak_memory_bytes"] for _, stage in stages)
        training = ", ".join(describe_stages(run_directory))
        prediction = time_prediction(run_directory, dataset)
        print(
            f"| `{method}` | {training} | {prediction:,.0f} | {peak_bytes / 1e9:.1f} |", flush=True
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=sys.argv[1]) as name:
        main(Path(name), sys.argv[2:])
