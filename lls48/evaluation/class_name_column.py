"""The CSV column that stores the class names, as the metadata of a Parquet file does.

Each cell is a JSON object such as `{"phase_4":"GallbladderPackaging"}`, and the rows cycle through
the classes. The file therefore stays a plain table with no empty cell, and keeps the names when
its rows are sorted, split by fold or concatenated.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
import pyarrow as pa

from lls48.errors import FileFormatError
from lls48.schema import LevelName
from lls48.schema.vocabulary import MAX_CLASSES
from lls48.tables import Cells

CLASS_NAME_COLUMN = "class_names"

_MAX_CYCLE_LENGTH = 50
_KEY_PATTERN = re.compile(r"(triplet|phase|step|task)_(\d{1,5})", re.IGNORECASE)


def encode_class_names(classes: Mapping[LevelName, Sequence[str]], row_count: int) -> pa.Array:
    """Build the column. Any 50 consecutive rows, or else all rows, name every class."""
    entries = [
        (f"{level}_{class_index}", name)
        for level, names in classes.items()
        for class_index, name in enumerate(names)
    ]
    cycle_length = max(1, min(len(entries), row_count, _MAX_CYCLE_LENGTH))
    texts = [
        json.dumps(dict(entries[start::cycle_length]), ensure_ascii=False, separators=(",", ":"))
        for start in range(cycle_length)
    ]
    return pa.array(texts, pa.string()).take(np.arange(row_count) % cycle_length)


def decode_class_names(cells: Cells) -> dict[LevelName, list[str]]:
    """Read the names by level and class index. A class that no row names has an empty name.

    Raises:
        FileFormatError: If a cell is malformed, or two cells disagree about a class.
    """
    column = cells.table[CLASS_NAME_COLUMN]
    if pa.types.is_nested(column.type):
        return {}
    texts = column.cast(pa.string()).unique().drop_null().to_pylist()
    if not any("{" in text for text in texts):  # Another program's column of the same name.
        return {}
    names_by_level: dict[LevelName, dict[int, str]] = {}
    for text in map(str.strip, texts):
        try:
            entries = _parse_cell(text)
        except (ValueError, AttributeError, RecursionError):
            raise FileFormatError(
                f"{cells.path}: {text[:60]!r} in column {CLASS_NAME_COLUMN} is not a JSON object "
                'such as {"phase_0":"NAME"}. Restore or remove that column.'
            ) from None
        for level, class_index, name in entries:
            first_name = names_by_level.setdefault(level, {}).setdefault(class_index, name)
            if first_name.casefold() != name.casefold():
                raise FileFormatError(
                    f"{cells.path} names {level} {class_index} both {first_name[:60]!r} and "
                    f"{name[:60]!r} in column {CLASS_NAME_COLUMN}. Its rows were written with "
                    "different vocabularies."
                )
    return {
        level: [names.get(class_index, "") for class_index in range(max(names) + 1)]
        for level, names in names_by_level.items()
    }


def _parse_cell(text: str) -> list[tuple[LevelName, int, str]]:
    """Return the level, class index and name of each entry."""
    entries = []
    for key, name in json.loads(text or "{}").items():
        match = _KEY_PATTERN.fullmatch(key)
        if not match or int(match[2]) >= MAX_CLASSES:
            raise ValueError(f"{key!r} is not a level and a class index")
        level = cast(LevelName, match[1].lower())
        entries.append((level, int(match[2]), name.replace("\N{NO-BREAK SPACE}", " ").strip()))
    return entries
