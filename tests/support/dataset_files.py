"""Write tiny datasets in the real layouts, so that reader tests need no external data."""

import json

import cv2
import numpy as np

import lls48
from lls48.datasets.catalog import load_cholec_actions
from tests.support.files import write_rows

CHOLECT50_PHASES = (
    "preparation",
    "carlot-triangle-dissection",  # The publisher's spelling.
    "clipping-and-cutting",
    "gallbladder-dissection",
    "gallbladder-packaging",
    "cleaning-and-coagulation",
    "gallbladder-extraction",
)
PLAIN_CARD = {
    "name": "Theatre",
    "vocabulary": {
        "phase": {"classes": ["Roll-in", "Docking"], "multi_label": True},
        "step": {"classes": ["Open", "Close"]},
    },
    "splits": {"fixed": {"train": ["a"], "test": ["b"]}},
}
PLAIN_HEADER = ["image", "case", "video", "phase", "step"]
PLAIN_ROWS = [
    PLAIN_HEADER,
    ["a/10.png", "a", "=left", "roll-in|Docking", "close"],
    ["a/9.png", "a", "=left", "none", "0.0"],
    ["b/1.png", "b", "right", "", ""],
]


def create_plain_dataset(directory, rows=PLAIN_ROWS, card=PLAIN_CARD):
    """Write `dataset.json` and `frames.csv`, and open them."""
    (directory / "dataset.json").write_text(json.dumps(card))
    write_rows(directory / "frames.csv", rows)
    return lls48.open_dataset(directory)


def build_cholec_class_names():
    """Return the class names of CholecT45 and CholecT50 by kind, as CAMMA spells them."""
    actions = load_cholec_actions()
    triplet_names = [
        f"{actions.instruments[triplet.instrument]},{actions.verbs[triplet.verb]},"
        f"{actions.targets[triplet.target]}"
        for triplet in actions.triplets
    ]
    return {
        "instrument": actions.instruments,
        "verb": actions.verbs,
        "target": actions.targets,
        "triplet": triplet_names,
    }


def build_cholect50_categories():
    """Return the `categories` object of a CholecT50 label file."""
    names_by_kind = build_cholec_class_names() | {"phase": CHOLECT50_PHASES}
    return {
        kind: {str(index): name for index, name in enumerate(names)}
        for kind, names in names_by_kind.items()
    }


def write_cholect50_labels(root, video_number, labels_by_frame, **overrides):
    """Write `labels/VIDnn.json`, and return its path.

    Args:
        root: The dataset directory.
        video_number: The number in the file name.
        labels_by_frame: The (triplet, phase) of each annotation row, by frame number.
        **overrides: Top-level keys to replace.
    """
    unread_columns = [-1.0] * 13  # Components, confidences and bounding boxes.
    document = {
        "info": {"dataset": "cholect50", "version": 1.5},
        "licenses": {"id": 1, "name": "CC BY-NC-SA 4.0"},
        "categories": build_cholect50_categories(),
        "video": video_number,
        "fps": 1,
        "num_frames": len(labels_by_frame),
        "annotations": {
            str(frame_number): [[triplet, *unread_columns, phase] for triplet, phase in labels]
            for frame_number, labels in labels_by_frame.items()
        },
    }
    path = root / f"labels/VID{video_number:02d}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document | overrides))
    return path


def write_noise_images(directory, file_names):
    """Write a distinct 16×16 image for each name, and return their paths."""
    directory.mkdir(parents=True)
    rng = np.random.default_rng(0)
    paths = [directory / name for name in file_names]
    for path in paths:
        cv2.imwrite(path, rng.integers(256, size=(16, 16, 3), dtype=np.uint8))
    return paths


def write_empty_files(directory, file_names):
    """Create placeholder images for tests that only list a directory."""
    directory.mkdir(parents=True)
    for name in file_names:
        (directory / name).touch()


def build_triplet_map(actions):
    """Return the `[triplet_count, 6]` array that the publishers' map files contain."""
    components = ("ivt", "i", "v", "t", "iv", "it")
    return np.array([actions.get_component_indices(component) for component in components]).T
