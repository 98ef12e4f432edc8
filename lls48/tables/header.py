"""Match column names, and distinguish title lines from data rows."""

import re
from collections.abc import Callable, Iterable, Sequence

from lls48.errors import FileFormatError

MAX_TITLE_LINES = 100
"""The number of non-empty lines that may precede the header."""
SAMPLE_ROW_COUNT = 100
"""The number of data rows that a title line is compared with."""

RowPredicate = Callable[[list[str]], bool]

_NUMERIC_CELL = re.compile(r"[+-]?\d[\d.,:eE+-]*")
_NAME_SUFFIX = re.compile(r"_?(id|idx|index|name|no|nr|num|number|path|file|filename)$")
_SYNONYMS = {
    "case": ("patient", "procedure", "operation", "surgery", "subject"),
    "image": ("img", "file", "filename", "path"),
    "segment": ("clip",),
    "video": ("vid", "recording", "camera", "view"),
}


def normalize_column_name(name: str) -> str:
    """Convert a column name to snake case: `Frame ID` and `frame-id` become `frame_id`."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def find_similar_column(
    expected: str, columns: Iterable[str], synonyms: Sequence[str] = ()
) -> str | None:
    """Find a column that is `expected` with a typo, a plural or an `_id` suffix, or a synonym."""
    # Imported here, so that a valid table is also read on a GPU host without RapidFuzz.
    from rapidfuzz.distance import OSA

    alternatives = {expected, *_SYNONYMS.get(expected, ()), *synonyms}
    for column in columns:
        name_without_unit = re.sub(r"[(\[].*", "", column)
        name = "_".join(re.findall(r"[^\W_]+", name_without_unit))
        stem = _NAME_SUFFIX.sub("", name) or name
        is_typo = not re.search(r"\d", expected) and OSA.distance(stem, expected) <= 1
        if is_typo or {stem, stem.removesuffix("s"), name} & alternatives:
            return column
    return None


def check_title_line(location: str, title: list[str], data_rows: Sequence[list[str]]) -> None:
    """Raise if `title`, a line above the header, has the structure of one of `data_rows`."""
    if any(_has_same_structure(title, row) for row in data_rows):
        raise FileFormatError(
            f"{location}: the row {', '.join(title)[:60]!r} looks like data but is above the "
            "header, where it would be skipped as a title. Move the header above it, or remove it."
        )


def _has_same_structure(title: list[str], row: list[str]) -> bool:
    """Return whether both have numbers in the same columns or, without numbers, share a value."""
    if len(title) != len(row):
        return False
    all_pairs = zip(map(str.strip, title), map(str.strip, row), strict=True)
    pairs = [pair for pair in all_pairs if all(pair)]
    is_numeric = [tuple(bool(_NUMERIC_CELL.fullmatch(cell)) for cell in pair) for pair in pairs]
    if len(pairs) < 2 or any(first != second for first, second in is_numeric):
        return False
    return (True, True) in is_numeric or any(first == second for first, second in pairs)
