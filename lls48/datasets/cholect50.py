"""The reader of CholecT50: triplets and phases in 50 laparoscopic cholecystectomies, at 1 fps.

Format:
    `labels/VID01.json` has the keys `video` (its number), `categories` (class names by index) and
    `annotations`, which maps each frame number to one row for each triplet in that frame. A row has
    15 numbers: the triplet first, the phase last, and between them components and bounding boxes,
    which are not read. -1 means no class. `videos/VID01/000000.png` is frame 0, and may also be a
    JPEG. Directory and file names may be in any letter case.

Classes:
    7 phases (single-label), and CholecT45's 100 triplets (multi-label) of 6 instruments, 10 verbs
    and 15 targets.

Citation:
    Nwoye et al., Medical Image Analysis 2022. CC BY-NC-SA 4.0. CAMMA grants access on request:
    https://github.com/CAMMA-public/cholect50
"""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, NonNegativeInt

from lls48.data.columns import build_multi_label_column, build_single_label_column
from lls48.data.dataset import Dataset
from lls48.datasets.catalog import CHOLECT50, format_video_name
from lls48.datasets.parsing.camma import build_dataset, find_label_files
from lls48.datasets.parsing.class_mappings import MAPPING_KINDS, build_actions, list_class_names
from lls48.datasets.reader import DatasetReader
from lls48.errors import FileFormatError
from lls48.schema import Level, Vocabulary
from lls48.utils.serialization import read_record, translate_validation_errors

LABEL_FILE_PATTERN = "labels/VID*.json"

_ROW_LENGTH = 15
_COLUMN_INDEX_BY_LEVEL = {"triplet": 0, "phase": 14}
_NO_CLASS = -1

_AnnotationRow = Annotated[tuple[float, ...], Field(min_length=_ROW_LENGTH, max_length=_ROW_LENGTH)]


class _Categories(BaseModel):
    instrument: dict[int, str]
    verb: dict[int, str]
    target: dict[int, str]
    triplet: dict[int, str]
    phase: dict[int, str]


class _LabelFile(BaseModel):
    video: int | None = None
    categories: _Categories
    annotations: dict[NonNegativeInt, tuple[_AnnotationRow, ...]]


def read_dataset(root: Path) -> Dataset:
    """Read a complete or partial copy of CholecT50.

    Raises:
        FileFormatError: If the label files define different classes, a file contains another
            video's labels, or a frame has an unknown class or several phases.
    """
    paths = find_label_files(root, LABEL_FILE_PATTERN)
    first_path = next(iter(paths.values()))
    # Only the first file stays in memory: a parsed file is far larger than its labels.
    first_file = read_record(first_path, _LabelFile)
    vocabulary = _build_vocabulary(first_file.categories, first_path)

    frame_numbers_by_video = {}
    triplets: list[set[int]] = []
    phases: list[int | None] = []
    name_mismatches = []
    for video, path in paths.items():
        label_file = first_file if path == first_path else read_record(path, _LabelFile)
        declared_video = video if label_file.video is None else format_video_name(label_file.video)
        if declared_video != video:
            name_mismatches.append(f"{path.name} contains the labels of {declared_video}")
        if label_file.categories != first_file.categories:
            _check_same_classes(label_file.categories, path, vocabulary, first_path)
        frame_numbers_by_video[video] = list(label_file.annotations)
        triplets += _collect_frame_classes(label_file, "triplet", path)
        phases += _collect_frame_phases(label_file, path)
    if name_mismatches:
        raise FileFormatError(
            f"In {first_path.parent}, {' and '.join(name_mismatches)}. "
            "Restore the original file names."
        )
    return build_dataset(
        CHOLECT50,
        root,
        image_directory_name="videos",
        vocabulary=vocabulary,
        frame_numbers_by_video=frame_numbers_by_video,
        labels={
            "phase": build_single_label_column(phases),
            "triplet": build_multi_label_column(triplets),
        },
    )


def _build_vocabulary(categories: _Categories, path: Path) -> Vocabulary:
    names_by_kind = {
        kind: list_class_names(getattr(categories, kind), path) for kind in MAPPING_KINDS
    }
    with translate_validation_errors(path, FileFormatError):
        phase = Level(classes=tuple(list_class_names(categories.phase, path)))
    return Vocabulary(phase=phase, actions=build_actions(names_by_kind, path))


def _check_same_classes(
    categories: _Categories, path: Path, expected_vocabulary: Vocabulary, reference_path: Path
) -> None:
    """Check that `categories` define `expected_vocabulary`, ignoring letter case."""
    vocabulary = _build_vocabulary(categories, path)
    if vocabulary.model_dump_json().casefold() != expected_vocabulary.model_dump_json().casefold():
        raise FileFormatError(
            f"{path} and {reference_path} have different `categories`. All label files must "
            "assign the same class indices."
        )


def _collect_frame_classes(
    label_file: _LabelFile, level: Literal["triplet", "phase"], path: Path
) -> list[set[int]]:
    """Return the distinct class indices of each frame."""
    column_index = _COLUMN_INDEX_BY_LEVEL[level]
    # Rows hold floats. One lookup both validates a value and converts it to an integer.
    valid_indices = {index: index for index in (*getattr(label_file.categories, level), _NO_CLASS)}
    frame_classes = []
    for frame_number, rows in label_file.annotations.items():
        try:
            class_indices = {valid_indices[row[column_index]] for row in rows}
        except KeyError as error:
            raise FileFormatError(
                f"{path}: frame {frame_number} has {level} {error.args[0]:g}, which is not in "
                "`categories`."
            ) from None
        frame_classes.append(class_indices - {_NO_CLASS})
    return frame_classes


def _collect_frame_phases(label_file: _LabelFile, path: Path) -> list[int | None]:
    """Return the phase index of each frame, or `None` for a frame without one."""
    frame_classes = _collect_frame_classes(label_file, "phase", path)
    for frame_number, phases in zip(label_file.annotations, frame_classes, strict=True):
        if len(phases) > 1:
            raise FileFormatError(
                f"{path}: frame {frame_number} has the phases {sorted(phases)}, expected one."
            )
    return [min(phases, default=None) for phases in frame_classes]


READER = DatasetReader(name=CHOLECT50.name, markers=(LABEL_FILE_PATTERN,), read=read_dataset)
