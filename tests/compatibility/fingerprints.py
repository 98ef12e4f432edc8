"""What a refactoring must not change in any method: stage keys, tensor names and loss curves.

After an intended change of training: python -m tests.compatibility.fingerprints METHOD...
That replaces those methods' losses only. Keys and tensor names are stored in users' runs.
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import lls48
from lls48.utils.hashing import hash_text
from lls48_baselines import train
from lls48_baselines.methods.registry import METHODS
from tests.support.training import get_quick_overrides

ARCHIVE_PATH = Path(__file__).parents[1] / "fixtures/format_v1.tar.xz"
FINGERPRINTS_PATH = ARCHIVE_PATH.with_name("method_fingerprints.json")


def extract_archive(directory):
    """Extract the files that version 0.1 wrote into `directory`, and return it."""
    with tarfile.open(ARCHIVE_PATH) as archive:
        archive.extractall(directory, filter="data")
    return directory


def hash_tensor_shapes(stage_directory):
    """Return a hash of the keys and shapes in a stage's output."""
    tensors = load_file(stage_directory / "output.safetensors")
    shapes = sorted((key, list(tensor.shape)) for key, tensor in tensors.items())
    return hash_text(json.dumps(shapes))[:16]


def read_loss_curves(stage_directory):
    """Return each loss of a stage's TensorBoard log, by `<stage name>/loss/<loss name>`."""
    stage_name, _, _ = stage_directory.name.rpartition("-")
    events = EventAccumulator(str(stage_directory)).Reload()
    return {
        f"{stage_name}/{tag}": [float(f"{event.value:.5g}") for event in events.Scalars(tag)]
        for tag in events.Tags()["scalars"]
        if tag.startswith("loss/")
    }


def compute_fingerprint(method, dataset, directory):
    """Train briefly. Return each stage's hash of tensor keys and shapes, and each epoch's loss."""
    settings = get_quick_overrides(method) | {"precision": "fp32"}
    level = None if "triplet" in METHODS[method].levels else "step"
    train(method, dataset, directory, preset="tiny", settings=settings, folds=[0], level=level)
    fingerprint = {"tensors": {}, "losses": {}}
    for stage_directory in sorted(directory.glob("stages/*")):
        fingerprint["tensors"][stage_directory.name] = hash_tensor_shapes(stage_directory)
        fingerprint["losses"] |= read_loss_curves(stage_directory)
    return fingerprint


def update_loss_curves(methods):
    """Record a new method's whole fingerprint, and an existing method's losses only."""
    fingerprints = json.loads(FINGERPRINTS_PATH.read_text())
    with tempfile.TemporaryDirectory() as directory:
        dataset = lls48.open_dataset(extract_archive(Path(directory)) / "data")
        for method in methods:
            fingerprint = compute_fingerprint(method, dataset, Path(directory, "runs", method))
            fingerprints.setdefault(method, fingerprint)["losses"] = fingerprint["losses"]
    lines = [f'"{method}": {json.dumps(value)}' for method, value in fingerprints.items()]
    FINGERPRINTS_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    update_loss_curves(sys.argv[1:])
