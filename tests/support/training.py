"""Shorten training runs, interrupt them, and read the files that they write."""

import json
from contextlib import suppress
from dataclasses import replace

import pandas as pd
import pytest

from lls48.utils.hashing import hash_file
from lls48_baselines.engine import checkpoint, trainer
from lls48_baselines.methods.registry import METHODS
from lls48_baselines.schedule import Schedule

MAX_INTERRUPTIONS = 30


class InterruptedTrainingError(Exception):
    pass


def train_with_interruptions(train, step=2):
    """Call `train` until it finishes, stopping each stage once after `step`. Return the count."""
    save_checkpoint = checkpoint.CheckpointWriter.save

    def save_and_stop(writer, state):
        if state.step == step:
            save_checkpoint(writer, state)
            raise InterruptedTrainingError

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trainer, "CHECKPOINT_INTERVAL_SECONDS", -1)
        patch.setattr(trainer, "MIN_INTERVAL_TO_SAVE_RATIO", -1)
        patch.setattr(checkpoint.CheckpointWriter, "save", save_and_stop)
        for interruption_count in range(MAX_INTERRUPTIONS):
            with suppress(InterruptedTrainingError):
                train()
                return interruption_count
    pytest.fail(f"Training did not finish in {MAX_INTERRUPTIONS} attempts")


def get_quick_overrides(method):
    """Return overrides that shorten each schedule of the tiny preset to two epochs of two steps."""
    overrides = {}
    for name, value in METHODS[method].preset("tiny", "", {}):
        if isinstance(value, Schedule):
            overrides[f"{name}.max_steps"] = 2
            if name != "pretrain":  # Its epoch count must cover its curriculum.
                overrides[f"{name}.epochs"] = 2
    return overrides


def format_set_options(overrides):
    return [part for key, value in overrides.items() for part in ("--set", f"{key}={value}")]


def replace_card(dataset, **fields):
    """Return `dataset` with other values in its `dataset.json`, such as `name` or `splits`."""
    return replace(dataset, card=dataset.card.model_copy(update=fields))


def hash_stage_outputs(run_directory):
    """Return the checksum of each finished stage's output, by the name of its directory."""
    paths = run_directory.glob("stages/*/output.safetensors")
    return {path.parent.name: hash_file(path) for path in paths}


def get_stage_names(directory_names):
    """Return the set of stage names, without the hashes that their directories end in."""
    return {name.rpartition("-")[0] for name in directory_names}


def get_modification_times(run_directory):
    """Return the modification time of every stage's files except its lock, by path."""
    return {path: path.stat().st_mtime_ns for path in run_directory.glob("stages/*/[!.]*")}


def read_scores(path):
    """Read a run's predictions, or a Parquet file, as a table that is sorted by frame id."""
    table = pd.read_parquet(path / "predictions.parquet" if path.is_dir() else path)
    return table.set_index("frame_id").sort_index()


def read_json_file(run_directory, pattern="run.json"):
    return json.loads(next(run_directory.glob(pattern)).read_text())


def count_parameters(network):
    return sum(parameter.numel() for parameter in network.parameters())


def read_stage_records(run_directory):
    """Return each finished stage's `stage.json` by the stage's name, in order of completion."""
    paths = run_directory.glob("stages/*/stage.json")
    return {
        path.parent.name.rpartition("-")[0]: json.loads(path.read_text())
        for path in sorted(paths, key=lambda path: path.stat().st_mtime_ns)
    }
