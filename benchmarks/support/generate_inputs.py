"""Write the inputs of `benchmarks.speed.scaling`. Arguments: DIRECTORY CLIP_COUNT SEED."""

import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import lls48
from benchmarks.support.external_data import get_external_directory
from benchmarks.support.timing import measure_process

sys.path.append(str(get_external_directory() / "tools"))
import replica

HEIGHT, WIDTH = 36, 64
SECONDS_PER_CLIP = 90
CASE_COUNT = 48


def write_release(directory: Path, clip_count: int, rng: np.random.Generator) -> lls48.Dataset:
    """Write the replica with small images, so that decoding does not dominate."""
    root = directory / "source"
    table = replica.simulate_labels(clip_count, rng)
    for path in map((root / "data").joinpath, table.image_path):
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(path, rng.integers(256, size=(HEIGHT, WIDTH, 3), dtype=np.uint8))
    replica.write_metadata(root, table)
    replica.write_archives(root, directory / "release", per_archive=len(table) // 25)
    return lls48.open_dataset(root)


def write_predictions(directory: Path, dataset: lls48.Dataset, rng: np.random.Generator) -> None:
    for name in ("first.parquet", "second.parquet", "third.csv"):
        levels = {}
        for level in dataset.vocabulary.levels:
            y_true = dataset.labels(level)
            if y_true.ndim == 1:
                y_true = np.eye(len(dataset.vocabulary.names(level)))[y_true]
            logits = rng.normal(4.5 * y_true - 5, 1.8).astype(np.float32)
            levels[level] = 1 / (1 + np.exp(-logits))
        lls48.Predictions(dataset.frame_ids, **levels).write(directory / name)


def write_correction(directory: Path, dataset: lls48.Dataset) -> None:
    """Write the same dataset with one step changed."""
    steps = pd.Series(dataset.get_column("step"), dtype="int16")
    steps[0] += 1 if steps[0] == 0 else -1
    table = dataset.table.set_column(dataset.table.column_names.index("step"), "step", [steps])
    lls48.write_dataset(replace(dataset, table=table), directory / "corrected", images=False)


def write_recording(directory: Path, clip_count: int) -> None:
    """Write a video as long as the dataset's mean case."""
    source = f"testsrc2=size={WIDTH}x{HEIGHT}:rate=2"
    duration_option = "-t", SECONDS_PER_CLIP * clip_count // CASE_COUNT
    measure_process(
        "ffmpeg",
        "-v",
        "error",
        "-f",
        "lavfi",
        "-i",
        source,
        *duration_option,
        "-g",
        4,
        directory / "video.mp4",
    )


if __name__ == "__main__":
    directory = Path(sys.argv[1])
    clip_count = int(sys.argv[2])
    rng = np.random.default_rng(int(sys.argv[3]))
    dataset = write_release(directory, clip_count, rng)
    write_predictions(directory, dataset, rng)
    write_correction(directory, dataset)
    write_recording(directory, clip_count)
    (directory / "frame.txt").write_text(dataset.fold(0).test.frame_ids[0])
