"""Read Cholec80's tool presence annotations."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lls48.data.columns import MISSING_LABEL
from lls48.data.dataset import Dataset
from lls48.datasets.catalog import CHOLEC80_TOOLS
from lls48.datasets.parsing.conventions import ConventionError
from lls48.datasets.parsing.frame_rates import FrameNumbers, describe_unknown_rate
from lls48.tables import open_table

_TOOL_COLUMNS = [name.lower() for name in CHOLEC80_TOOLS]


def read_tools(dataset: Dataset) -> NDArray[np.int8]:
    """Read the tool presence of each frame from `tool_annotations/videoNN-tool.txt`.

    Args:
        dataset: Cholec80, or a subset of it.

    Returns:
        A `[frame_count, 7]` array of 0 and 1, with the columns Grasper, Bipolar, Hook, Scissors,
        Clipper, Irrigator and SpecimenBag. A frame that no tool file lists is -1 in all columns.

    Raises:
        InputError: If a tool file is malformed, or its frame rate cannot be inferred.
    """
    multi_hot = np.full((len(dataset), len(_TOOL_COLUMNS)), MISSING_LABEL, np.int8)
    times = dataset.table["time"].to_numpy()
    for case, rows in zip(dataset.cases, dataset.get_group_slices("case"), strict=True):
        paths = dataset.root.glob(f"tool_annotations/{case}-tool.txt", case_sensitive=False)
        path = next(paths, None)
        if path is None:
            continue
        seconds, file_multi_hot = _read_tool_file(path, last_second=times[rows.stop - 1])
        _, case_rows, file_rows = np.intersect1d(times[rows], seconds, return_indices=True)
        multi_hot[rows.start + case_rows] = file_multi_hot[file_rows]
    return multi_hot


def _read_tool_file(path: Path, last_second: float) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Return the seconds that a tool file covers, and their `[second_count, 7]` tool presence."""
    cells = open_table(path, ["frame"]).read(["frame", *_TOOL_COLUMNS])
    distinct_numbers, rows = np.unique(cells.read_integers("frame"), return_index=True)
    frame_numbers = FrameNumbers(distinct_numbers)
    rate = frame_numbers.infer_rate_from_step() or frame_numbers.infer_rate_from_duration(
        last_second
    )
    if rate is None:
        reason = describe_unknown_rate(frame_numbers, last_second, "its phase labels")
        raise ConventionError(
            f"The frame rate of {path} is unknown: {reason}. "
            "Number its rows 0, 25, 50 and so on, as in the official files."
        )
    seconds, sampled_indices = frame_numbers.sample_seconds(rate)
    return seconds, cells.read_booleans(_TOOL_COLUMNS)[rows[sampled_indices]]
