"""The reader of LLS48: steps, tasks and triplets in 48 laparoscopic left lateral sectionectomies.

Format:
    `dataframe/LLS48_TRI195.csv` has one row for each frame, with the columns `image_path`, `step`,
    `task` and `tri0` to `tri194` (0 or 1). `data/VID01/01_001/frame_00001.png` is the first of five
    frames in the first clip of video 1. Clips are about 90 seconds apart.
    `dict/{instrument,verb,target,triplet}_class_mapping.txt` have `index:name` lines.
    `splits/folds.json` lists the videos of each fold; without it, the official folds apply.
    `manifests/checksums.json` has the size and SHA-256 of each file.

Classes:
    5 steps and 18 tasks (single-label), which are published without names, and 195 triplets
    (multi-label). Triplets 179 to 194 are null: an instrument is visible, but performs no action.

Citation:
    Jeon et al., CurConMix+: A Unified Spatio-Temporal Framework for Hierarchical Surgical Workflow
    Understanding. CC BY-NC 4.0; do not try to re-identify patients.
    https://github.com/yongyong98/CurConMix-TMI
"""

import re
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from lls48.data.columns import build_column_from_multi_hot, build_frame_table
from lls48.data.dataset import Dataset
from lls48.datasets.catalog import (
    CROSS_VALIDATION_SPLIT,
    LLS48,
    LLS48_STEP_COUNT,
    LLS48_TABLE_SHA256,
    LLS48_TASK_COUNT,
    load_lls48_actions,
)
from lls48.datasets.parsing.class_lookup import read_labels
from lls48.datasets.parsing.class_mappings import read_actions
from lls48.datasets.reader import DatasetReader
from lls48.errors import FileFormatError
from lls48.schema import DatasetCard, Level, Split, Vocabulary
from lls48.tables import Cells, open_table
from lls48.utils.hashing import hash_file
from lls48.utils.serialization import read_record, translate_validation_errors

LABEL_TABLE_FILE = "dataframe/LLS48_TRI195.csv"
MAPPING_DIRECTORY = "dict"
MAPPING_FILE_TEMPLATE = "{}_class_mapping.txt"
FOLDS_FILE = "splits/folds.json"
MANIFEST_FILE = "manifests/checksums.json"
IMAGE_DIRECTORY = "data"
CLIP_INTERVAL_SECONDS = 90

_IMAGE_PATH = re.compile(
    r"(?P<video>[\w-]+)/"
    r"(?P<clip>[\w-]*?(?P<clip_number>\d+))/"
    r"(?P<frame>[\w-]*?(?P<frame_number>\d+))\.(?P<extension>\w+)"
)


class _FoldsFile(BaseModel):
    dataset: str = LLS48.name
    folds: dict[int, tuple[str, ...]]


def read_dataset(root: Path) -> Dataset:
    """Read LLS48, or other data in its layout.

    Raises:
        InputError: If the label table, the class mappings or the folds are malformed, or
            contradict each other.
    """
    card = _read_card(root)
    table_file = open_table(root / LABEL_TABLE_FILE, ["image_path"])
    triplet_count = len(card.vocabulary.names("triplet"))
    if f"tri{triplet_count}" in table_file.columns:
        raise FileFormatError(
            f"{table_file.path} has the column tri{triplet_count}, but the class mappings in "
            f"{root / MAPPING_DIRECTORY} define only {triplet_count} triplets.",
            hint="Run `lls48 verify` to find the corrupt file.",
        )
    triplet_columns = [f"tri{index}" for index in range(triplet_count)]
    cells = table_file.read(["image_path", "step", "task", *triplet_columns])
    table = build_frame_table(
        table_file.path,
        _build_frame_columns(cells),
        {
            "step": read_labels(cells, card.vocabulary, "step"),
            "task": read_labels(cells, card.vocabulary, "task"),
            "triplet": build_column_from_multi_hot(cells.read_booleans(triplet_columns)),
        },
    )
    return Dataset(card, table, root, IMAGE_DIRECTORY, _get_unofficial_reason(root, card))


def _read_vocabulary(root: Path) -> Vocabulary:
    actions = read_actions(root / MAPPING_DIRECTORY, MAPPING_FILE_TEMPLATE)
    official_actions = load_lls48_actions()
    if actions.has_same_triplets(official_actions):
        actions = actions.model_copy(update={"pair_numbers": official_actions.pair_numbers})
    return Vocabulary(
        step=Level(classes=(None,) * LLS48_STEP_COUNT),
        task=Level(classes=(None,) * LLS48_TASK_COUNT),
        actions=actions,
    )


def _read_card(root: Path) -> DatasetCard:
    card = LLS48.create_card(_read_vocabulary(root))
    folds_path = root / FOLDS_FILE
    if not folds_path.exists():
        return card
    folds_file = read_record(folds_path, _FoldsFile)
    with translate_validation_errors(folds_path, FileFormatError):
        split = Split(folds=tuple(videos for _, videos in sorted(folds_file.folds.items())))
    if folds_file.dataset != LLS48.name:
        # LLS48's license, citation and splits do not apply to other data in this layout.
        card = DatasetCard(name=folds_file.dataset, vocabulary=card.vocabulary)
    return card.model_copy(update={"splits": card.splits | {CROSS_VALIDATION_SPLIT: split}})


def _build_frame_columns(cells: Cells) -> dict[str, list[Any]]:
    """Derive the identifiers and times from `image_path`, which spreadsheets do not reformat."""
    paths = [path.replace("\\", "/") for path in cells.read_strings("image_path")]
    matches = [_IMAGE_PATH.fullmatch(path) for path in paths]
    is_malformed = np.array([match is None for match in matches])
    cells.raise_if_any(
        is_malformed[:, None], ["image_path"], "not of the form VID01/01_001/frame_00001.png"
    )
    columns: dict[str, list[Any]] = {
        name: [] for name in ("frame_id", "image", "video", "segment", "time")
    }
    for match in filter(None, matches):
        video = match["video"].upper()
        segment = f"{video}/{match['clip']}"
        frame_id = f"{segment}/{match['frame'].lower()}"
        clip_start_seconds = (float(match["clip_number"]) - 1) * CLIP_INTERVAL_SECONDS
        columns["frame_id"].append(frame_id)
        columns["image"].append(f"{frame_id}.{match['extension'].lower()}")
        columns["video"].append(video)
        columns["segment"].append(segment)
        columns["time"].append(clip_start_seconds + float(match["frame_number"]) - 1)
    return columns | {"case": columns["video"]}


def _get_unofficial_reason(root: Path, card: DatasetCard) -> str | None:
    if hash_file(root / LABEL_TABLE_FILE) != LLS48_TABLE_SHA256:
        return "the label table's checksum is not that of the published LLS48"
    if card.splits != LLS48.splits:
        return f"{FOLDS_FILE} does not contain the published folds"
    actions = card.vocabulary.actions
    if actions is None or not actions.has_same_triplets(load_lls48_actions()):
        return "the class mappings do not define the published triplets"
    return None


READER = DatasetReader(
    name=LLS48.name,
    markers=(LABEL_TABLE_FILE,),
    read=read_dataset,
    tables=(LABEL_TABLE_FILE,),
    manifest=MANIFEST_FILE,
    is_manifest_required=True,
)
