"""Generate a small dataset in LLS48's layout, whose labels can be learned from its images.

Each triplet is drawn as a disc in its target's color, touched by a shaft in its instrument's color
with a tip in its verb's color. The step sets the tint of the background.
"""

import json
from pathlib import Path

import cv2
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lls48.datasets import lls48
from lls48.datasets.catalog import LLS48_STEP_COUNT, LLS48_TASK_COUNT, format_video_name
from lls48.frames.image_io import RgbImage
from lls48.schema import Checksums
from lls48.tables import write_table
from lls48.utils.files import write_text
from lls48.utils.hashing import compute_file_checksum

DATASET_NAME = "Synthetic"
FOLD_COUNT = 5
FRAMES_PER_CLIP = 5
IMAGE_HEIGHT = 90
IMAGE_WIDTH = 160

_INSTRUMENT_COLORS = {
    "grasper": (225, 225, 225),
    "hook": (20, 20, 20),
    "clipper": (30, 60, 230),
    "stapler": (20, 215, 225),
}
_VERB_COLORS = {
    "retract": (255, 140, 0),
    "dissect": (255, 0, 255),
    "clip": (130, 130, 255),
    "null_verb": None,
}
_TARGET_COLORS = {
    "liver": (215, 30, 30),
    "vein": (120, 30, 170),
    "ligament": (240, 230, 60),
    "duct": (30, 190, 60),
    "null_target": None,
}
# In order of decreasing frequency. The null triplets are last, as in LLS48.
_TRIPLETS = [
    ("grasper", "retract", "liver"),
    ("hook", "dissect", "liver"),
    ("grasper", "retract", "ligament"),
    ("hook", "dissect", "ligament"),
    ("clipper", "clip", "vein"),
    ("stapler", "dissect", "liver"),
    ("clipper", "clip", "duct"),
    ("hook", "dissect", "duct"),
    ("stapler", "clip", "vein"),
    ("grasper", "retract", "vein"),
    ("grasper", "null_verb", "null_target"),
    ("hook", "null_verb", "null_target"),
]
_TRIPLET_WEIGHTS = 1 / np.arange(2, len(_TRIPLETS) + 2)
_TRIPLET_COUNT_PROBABILITIES = (0.05, 0.5, 0.45)
"""The probabilities that a clip has 0, 1 or 2 triplets."""
_TASKS_PER_STEP = 4
_ANCHOR_POSITIONS = ((0.27, 0.5), (0.73, 0.5))
"""The mean (x, y) of the two triplets, as fractions of the image size."""
_OCCLUSION_PROBABILITY = 0.1
"""Occlusion in single frames gives temporal models an advantage."""


def generate_dataset(
    root: Path, case_count: int = 15, clips_per_case: int = 12, seed: int = 0
) -> None:
    """Write a synthetic dataset. The same arguments produce the same files.

    Args:
        root: The output directory.
        case_count: The number of cases, each with one video. They are divided into five folds.
        clips_per_case: The number of five-frame clips in each video.
        seed: The seed of the random labels and images.
    """
    rng = np.random.default_rng(seed)
    rows = []
    for video_number in range(1, case_count + 1):
        steps = np.sort(rng.integers(LLS48_STEP_COUNT, size=clips_per_case)).tolist()
        for clip_number, step in enumerate(steps, start=1):
            rows += _generate_clip(root, video_number, clip_number, step, rng)

    _write_folds(root, case_count)
    mapping_paths = _write_class_mappings(root)
    write_table(root / lls48.LABEL_TABLE_FILE, pa.Table.from_pylist(rows))
    image_paths = [f"{lls48.IMAGE_DIRECTORY}/{row['image_path']}" for row in rows]
    paths = [lls48.LABEL_TABLE_FILE, *mapping_paths, *image_paths]
    manifest = Checksums(files=tuple(compute_file_checksum(root, path) for path in paths))
    write_text(root / lls48.MANIFEST_FILE, manifest.model_dump_json())


def _generate_clip(
    root: Path, video_number: int, clip_number: int, step: int, rng: np.random.Generator
) -> list[dict[str, str | int]]:
    """Sample a clip's labels, write its images, and return its rows of the label table."""
    task = int(_TASKS_PER_STEP * step + rng.integers(_TASKS_PER_STEP)) % LLS48_TASK_COUNT
    triplet_count = rng.choice(len(_TRIPLET_COUNT_PROBABILITIES), p=_TRIPLET_COUNT_PROBABILITIES)
    triplet_indices = rng.choice(
        len(_TRIPLETS), triplet_count, replace=False, p=_TRIPLET_WEIGHTS / _TRIPLET_WEIGHTS.sum()
    ).tolist()
    positions = rng.permutation(_ANCHOR_POSITIONS) + rng.normal(0, 0.05, (2, 2))
    multi_hot = {f"tri{index}": int(index in triplet_indices) for index in range(len(_TRIPLETS))}

    video = format_video_name(video_number)
    clip_name = f"{video_number:02d}_{clip_number:03d}"
    rows: list[dict[str, str | int]] = []
    for frame_number in range(1, FRAMES_PER_CLIP + 1):
        image_path = f"{video}/{clip_name}/frame_{frame_number:05d}.png"
        image = _draw_frame(step, triplet_indices, positions, rng)
        _write_png(root / lls48.IMAGE_DIRECTORY / image_path, image)
        identifiers = {"video": video, "clip_name": clip_name, "image_path": image_path}
        rows.append({**identifiers, "step": step, "task": task, **multi_hot})
    return rows


def _draw_frame(
    step: int, triplet_indices: list[int], positions: NDArray[np.float64], rng: np.random.Generator
) -> RgbImage:
    image_size = (IMAGE_WIDTH, IMAGE_HEIGHT)
    background_color = (105 + 9 * step, 70, 95 - 9 * step)
    texture = rng.normal(background_color, 12, (5, 8, 3)).clip(0, 255).astype(np.uint8)
    image = cv2.resize(texture, image_size, interpolation=cv2.INTER_CUBIC)
    for triplet_index, position in zip(triplet_indices, positions, strict=False):
        if rng.random() < _OCCLUSION_PROBABILITY:
            continue
        instrument, verb, target = _TRIPLETS[triplet_index]
        x, y = ((position + rng.normal(0, 0.02, 2)) * image_size).astype(int).tolist()
        if target_color := _TARGET_COLORS[target]:
            cv2.circle(image, (x, y), 24, target_color, cv2.FILLED)
        entry_point = (x + int(rng.integers(-25, 26)), int(rng.choice([0, IMAGE_HEIGHT])))
        cv2.line(image, entry_point, (x, y), _INSTRUMENT_COLORS[instrument], thickness=13)
        if verb_color := _VERB_COLORS[verb]:
            cv2.circle(image, (x, y), 10, verb_color, cv2.FILLED)
    return np.asarray(image, np.uint8)


def _write_png(path: Path, image: RgbImage) -> None:
    _, encoded = cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encoded.tobytes())


def _write_folds(root: Path, case_count: int) -> None:
    videos = [format_video_name(number) for number in range(1, case_count + 1)]
    folds = {str(fold_index): videos[fold_index::FOLD_COUNT] for fold_index in range(FOLD_COUNT)}
    write_text(root / lls48.FOLDS_FILE, json.dumps({"dataset": DATASET_NAME, "folds": folds}))


def _write_class_mappings(root: Path) -> list[str]:
    """Write the four mapping files, and return their paths relative to `root`."""
    names_by_kind = {
        "instrument": list(_INSTRUMENT_COLORS),
        "verb": list(_VERB_COLORS),
        "target": list(_TARGET_COLORS),
        "triplet": [", ".join(components) for components in _TRIPLETS],
    }
    paths = []
    for kind, names in names_by_kind.items():
        path = f"{lls48.MAPPING_DIRECTORY}/{lls48.MAPPING_FILE_TEMPLATE.format(kind)}"
        write_text(root / path, "".join(f"{index}:{name}\n" for index, name in enumerate(names)))
        paths.append(path)
    return paths
