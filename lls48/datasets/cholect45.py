"""The reader of CholecT45: action triplets in 45 laparoscopic cholecystectomies, at 1 fps.

Format:
    `triplet/VID01.txt` has no header and one row for each frame: the frame number, then a 0 or 1
    for each triplet class. `data/VID01/000000.png` is frame 0, and may also be a JPEG.
    `dict/{instrument,verb,target,triplet}.txt` have `index:name` lines; without `dict/`, the
    official vocabulary applies. Directories, label files and images may be in any letter case.

Classes:
    100 triplets (multi-label) of 6 instruments, 10 verbs and 15 targets. Triplets 94 to 99 are
    null: an instrument is visible, but performs no action.

Citation:
    Nwoye et al., Medical Image Analysis 2022. CC BY-NC-SA 4.0. CAMMA grants access on request:
    https://github.com/CAMMA-public/cholect50
"""

from pathlib import Path

import numpy as np

from lls48.data.columns import build_column_from_multi_hot
from lls48.data.dataset import Dataset
from lls48.datasets.catalog import CHOLECT45, load_cholec_actions
from lls48.datasets.parsing.camma import build_dataset, find_directory, find_label_files
from lls48.datasets.parsing.class_mappings import read_actions
from lls48.datasets.reader import DatasetReader
from lls48.errors import FileFormatError
from lls48.schema import Actions, Vocabulary
from lls48.tables import open_numeric_table

LABEL_FILE_PATTERN = "triplet/VID*.txt"


def read_dataset(root: Path) -> Dataset:
    """Read a complete or partial copy of CholecT45.

    Raises:
        FileFormatError: If a label file does not have one column for each triplet class.
    """
    actions = _load_actions(root)
    triplet_count = len(actions.triplets)
    frame_numbers_by_video = {}
    multi_hot_arrays = []
    for video, path in find_label_files(root, LABEL_FILE_PATTERN).items():
        table_file = open_numeric_table(path)
        if len(table_file.columns) != 1 + triplet_count:
            raise FileFormatError(
                f"{path} has {len(table_file.columns)} columns, expected {1 + triplet_count}: "
                f"the frame number and {triplet_count} triplet classes."
            )
        frame_column, *triplet_columns = table_file.columns
        cells = table_file.read(table_file.columns)
        frame_numbers_by_video[video] = cells.read_integers(frame_column).tolist()
        multi_hot_arrays.append(cells.read_booleans(triplet_columns))
    return build_dataset(
        CHOLECT45,
        root,
        image_directory_name="data",
        vocabulary=Vocabulary(actions=actions),
        frame_numbers_by_video=frame_numbers_by_video,
        labels={"triplet": build_column_from_multi_hot(np.concatenate(multi_hot_arrays))},
    )


def _load_actions(root: Path) -> Actions:
    mapping_directory = find_directory(root, "dict")
    if mapping_directory.is_dir():
        return read_actions(mapping_directory, "{}.txt")
    return load_cholec_actions()


READER = DatasetReader(name=CHOLECT45.name, markers=(LABEL_FILE_PATTERN,), read=read_dataset)
