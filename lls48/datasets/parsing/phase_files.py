"""Read Cholec80's `videoNN-phase.txt` files, which contain labels or predictions."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lls48.data.columns import MISSING_LABEL
from lls48.data.dataset import Dataset
from lls48.datasets.catalog import CHOLEC80_PHASES, parse_video_number
from lls48.datasets.parsing.conventions import Renumbering
from lls48.datasets.parsing.frame_rates import FrameNumbers
from lls48.errors import ConfigurationError, FileFormatError, InputError
from lls48.schema import Level, Vocabulary
from lls48.tables import Cells, open_table, open_two_column_table
from lls48.tables.limits import DEFAULT_TABLE_LIMITS, TableLimits

PHASE_FILE_PATTERN = "vid*-phase.txt"
CHOLEC80_VOCABULARY = Vocabulary(phase=Level(classes=CHOLEC80_PHASES))

_SECONDS_COLUMNS = ("second", "seconds", "sec", "time_(s)", "time_s")
_FRAME_COLUMNS = ("frame", *_SECONDS_COLUMNS)
_PHASE_INDEX_BY_NAME = {name.casefold(): index for index, name in enumerate(CHOLEC80_PHASES)}
_PHASE_KEYWORDS = ("prep", "triangle", "clip", "dissect", "pack", "clean", "tract")
"""For each phase, a substring of both its Cholec80 name and its CholecT50 name."""
_PHASE_NUMBER = re.compile(r"(-1|\d{1,4})([.,]0*)?|\d\.\d*[eE]\+?0+")
_FRAME_NUMBER = re.compile(r"-?\d[\d.e+]*", re.IGNORECASE)


@dataclass(frozen=True)
class PhaseFile:
    """The rows of one phase file, sorted by frame number."""

    path: Path
    frame_numbers: FrameNumbers
    phases: NDArray[np.int64]
    """The class number of each row, not range-checked. A name is converted to Cholec80's index."""
    has_names: bool
    """Whether any phase is written as a name."""
    is_numbered_in_seconds: bool
    """Whether the header declares that the frame numbers are seconds."""

    def get_phases(
        self, rows: NDArray[np.int64], renumbering: Renumbering | None
    ) -> NDArray[np.int64]:
        """Return the phases of `rows`. `renumbering` does not apply to a file with names.

        Raises:
            ConfigurationError: If `renumbering` makes a phase negative.
        """
        phases = self.phases[rows]
        if renumbering is None or self.has_names:
            return phases
        is_labeled = phases != MISSING_LABEL
        mapped_phases = renumbering.map_numbers(phases)
        is_negative = is_labeled & (mapped_phases < 0)
        if is_negative.any():
            raise ConfigurationError(
                f"{self.path} has the phase {phases[is_negative][0]}, which the renumbering "
                f"{renumbering} makes negative."
            )
        return np.where(is_labeled, mapped_phases, MISSING_LABEL)


def has_cholec_phases(dataset: Dataset) -> bool:
    """Return whether `dataset` has Cholec80's seven phases, in Cholec80's order.

    The classes may have Cholec80's names, CholecT50's names or no names.
    """
    level = dataset.vocabulary.phase
    if level is None or level.multi_label or len(level.classes) != len(_PHASE_KEYWORDS):
        return False
    return all(
        not name or keyword in name.lower()
        for keyword, name in zip(_PHASE_KEYWORDS, level.classes, strict=True)
    )


def find_phase_files(directory: Path) -> dict[int, Path]:
    """Return the phase files in `directory`, by video number.

    Raises:
        FileFormatError: If there is no phase file, or if a video has two.
    """
    paths_by_video: dict[int, Path] = {}
    for path in sorted(directory.glob(PHASE_FILE_PATTERN, case_sensitive=False)):
        video_number = parse_video_number(path.stem[: -len("-phase")])
        if video_number is None:
            continue
        if video_number in paths_by_video:
            raise FileFormatError(
                f"{paths_by_video[video_number]} and {path} are both phase files of video "
                f"{video_number}. Remove one."
            )
        paths_by_video[video_number] = path
    if not paths_by_video:
        raise FileFormatError(f"{directory} has no file with a name such as video41-phase.txt.")
    return paths_by_video


def read_phase_file(path: Path, limits: TableLimits = DEFAULT_TABLE_LIMITS) -> PhaseFile:
    """Read a table with the columns `Frame` and `Phase`, or lines of a frame number and a phase.

    Raises:
        InputError: If the file exceeds `limits`, a frame number is invalid or repeated, or a
            phase is neither a number nor a Cholec80 name.
    """
    cells = _read_cells(path, limits)
    frame_column = cells.table.column_names[0]
    frame_numbers = cells.read_integers(frame_column)
    cells.raise_if_any(frame_numbers[:, None] < 0, [frame_column], "negative")
    order = np.argsort(frame_numbers, kind="stable")
    frame_numbers = frame_numbers[order]
    repeated_numbers = frame_numbers[1:][np.diff(frame_numbers) == 0]
    if len(repeated_numbers):
        raise FileFormatError(
            f"{path} lists frame {repeated_numbers[0]} more than once. Keep one row for each frame."
        )

    # An official file has 25 rows per second, so each distinct text is parsed only once.
    encoded = cells.get_string_array("phase").combine_chunks().fill_null("").dictionary_encode()
    distinct_texts = [text.strip() for text in encoded.dictionary.to_pylist()]
    distinct_phases = np.array([_parse_phase(text, path) for text in distinct_texts])
    return PhaseFile(
        path=path,
        frame_numbers=FrameNumbers(frame_numbers),
        phases=distinct_phases[encoded.indices.to_numpy()[order]],
        has_names=any(text[:1].isalpha() for text in distinct_texts),
        is_numbered_in_seconds=frame_column in _SECONDS_COLUMNS,
    )


def _read_cells(path: Path, limits: TableLimits) -> Cells:
    """Read the frame and phase columns of a delimited table or, failing that, of aligned text."""
    column_names = None
    try:
        table_file = open_table(path, _FRAME_COLUMNS, limits)
        column_names = [name for name in table_file.columns if name]
        frame_column = next(name for name in _FRAME_COLUMNS if name in column_names)
        return table_file.read([frame_column, "phase"])
    except InputError:
        # Two columns that are aligned with repeated tabs have rows of unequal length.
        if column_names and (len(column_names) != 2 or table_file.columns[0] not in _FRAME_COLUMNS):
            raise
    default_columns = ("frame", "phase")
    table_file = open_two_column_table(path, _FRAME_COLUMNS, default_columns, _is_data_row, limits)
    return table_file.read(table_file.columns)


def _is_data_row(row: list[str]) -> bool:
    """Return whether `row` starts with a frame number or ends with a phase.

    A row with an invalid frame number is thus reported, instead of being skipped as a title.
    """
    last_word = " ".join(row).split()[-1]
    return bool(
        _FRAME_NUMBER.fullmatch(row[0])
        or re.fullmatch(r"[0-6]( [0-6])?", row[1])
        or last_word.casefold() in _PHASE_INDEX_BY_NAME
    )


def _parse_phase(text: str, path: Path) -> int:
    if not text:
        return MISSING_LABEL
    if _PHASE_NUMBER.fullmatch(text):
        number = float(text.replace(",", "."))
        if number.is_integer():
            return int(number)
    name = re.sub(r"[\s,_-]", "", text).casefold()
    if name not in _PHASE_INDEX_BY_NAME:
        raise FileFormatError(
            f"{path} has the unknown phase {text[:60]!r}. Expected a number from 0 to "
            f"{len(CHOLEC80_PHASES) - 1}, or one of {', '.join(CHOLEC80_PHASES)}."
        )
    return _PHASE_INDEX_BY_NAME[name]
