"""Predictions and dataset variants for the evaluation and reporting tests."""

from dataclasses import replace

import numpy as np

from lls48 import Predictions


def create_noisy_predictions(dataset, seed=0):
    """Return triplet probabilities that correlate with the labels."""
    logits = np.random.default_rng(seed).normal(3 * dataset.labels() - 2, 2)
    return Predictions(dataset.frame_ids, 1 / (1 + np.exp(-logits)))


def create_perfect_predictions(dataset, dropped_frame_count=0):
    """Return the triplet labels as predictions, without the last frames of each video."""
    frame_indices = [
        frame_index
        for frames in dataset.get_group_slices("video")
        for frame_index in range(frames.start, frames.stop - dropped_frame_count)
    ]
    return Predictions(np.array(dataset.frame_ids)[frame_indices], dataset.labels()[frame_indices])


def create_multi_run_predictions(dataset, run_names):
    """Return `create_noisy_predictions` for each run, seeded with the run's index."""
    scores = [create_noisy_predictions(dataset, seed).triplet for seed in range(len(run_names))]
    return Predictions(
        dataset.frame_ids * len(run_names),
        np.concatenate(scores),
        runs=np.repeat(run_names, len(dataset)),
    )


def add_split(dataset, name, split):
    splits = dataset.card.splits | {name: split}
    return replace(dataset, card=dataset.card.model_copy(update={"splits": splits}))


def write_phase_file(path, phases, seconds=None):
    """Write a Cholec80 phase file whose frame numbers are at 25 fps."""
    seconds = range(len(phases)) if seconds is None else seconds
    lines = [f"{25 * second}\t{phase}\n" for second, phase in zip(seconds, phases, strict=True)]
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(lines))
