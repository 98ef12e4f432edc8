"""`joint` on excerpts of its held-out videos.

Usage: python -m benchmarks.quality.joint_excerpts RUN DATASET
"""

import sys
from collections import defaultdict
from copy import copy
from dataclasses import replace

import numpy as np
import pyarrow as pa
import torch

import lls48
from lls48_baselines import open_models
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.engine.runtime import Runtime
from lls48_baselines.postprocessing.probabilities import compute_probabilities

EXCERPT_LENGTHS = (15, 50, 150, None)
SMOOTHING_WINDOW = 5


def cut_into_excerpts(dataset: lls48.Dataset, length: int | None) -> lls48.Dataset:
    """Return `dataset` with each `length` frames as a video of their own."""
    if length is None:
        return dataset
    names = [
        f"{rows.start} {index // length}"
        for rows in dataset.get_group_slices("video")
        for index in range(rows.stop - rows.start)
    ]
    column_index = dataset.table.column_names.index("video")
    return replace(dataset, table=dataset.table.set_column(column_index, "video", pa.array(names)))


def compute_frame_logits(predictor, frames: FrameSequence) -> torch.Tensor:
    return Runtime().infer(predictor.frame_model, frames)["logits"]


def main(run_directory: str, dataset: lls48.Dataset) -> None:
    (model,) = open_models([run_directory])
    is_correct = defaultdict(list)
    for fold in dataset.folds():
        predictor = model.folds[fold.index].load_predictor()
        logits = compute_frame_logits(predictor, FrameSequence(fold.test, model.size))
        causal_postprocessor = copy(predictor.postprocessor)
        causal_postprocessor.causal = True
        for length in EXCERPT_LENGTHS:
            frames = FrameSequence(cut_into_excerpts(fold.test, length), None)
            variants = {
                "decoded": (predictor.postprocessor(logits, frames), 1),
                "smoothed": (logits, SMOOTHING_WINDOW),
                "decoded causally": (causal_postprocessor(logits, frames), 1),
                "unprocessed": (logits, 1),
            }
            for name, (values, window) in variants.items():
                phases = compute_probabilities(values, model.target, frames, window)[
                    "phase"
                ].argmax(1)
                is_correct[length, name].extend(phases == fold.test.labels("phase"))
    for (length, name), values in is_correct.items():
        print(f"{length or 'whole'}, {name}: {np.mean(values):.1%} of frames")


if __name__ == "__main__":
    main(sys.argv[1], lls48.open_dataset(sys.argv[2]))
