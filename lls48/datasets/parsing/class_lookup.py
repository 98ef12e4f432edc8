"""Parse and format the labels in table cells: one or several class indices or names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from lls48.data.columns import build_multi_label_column, build_single_label_column
from lls48.schema import LevelName, Vocabulary
from lls48.tables import Cells

EMPTY_LABEL_TEXT = "none"
"""The cell of a labeled frame that has no class. An empty cell is a missing label."""
LABEL_SEPARATOR = "|"

_NUMBER = re.compile(r"\d+([.,]\d*)?([eE][+-]?\d+)?")
_NUMBER_LIST = re.compile(r"[\d\s,;|\[\]]+")
_MISSING_LABEL = re.compile(r"\[?[-−]1([.,]0+)?\]?")
# A comma is a decimal separator in `2,00`, a list separator in `2,1`, and either in `2,0`.
_DECIMAL_COMMA_NUMBER = re.compile(r"0,0|\d+,00+")
_COMMA_SEPARATED_LIST = re.compile(r"\d+(,\d+)*,0*[1-9]\d*(,\d+)*|\d+(,\d+){2,}")
_AMBIGUOUS_COMMA = re.compile(r"0*[1-9]\d*,0")


class ClassLookup:
    """Resolves a class of one level by its index, or by its name in any letter case and spacing."""

    def __init__(self, vocabulary: Vocabulary, level: LevelName) -> None:
        names = vocabulary.names(level)
        normalized_names = [normalize_class_name(name) for name in names]
        name_counts = Counter(normalized_names)
        self._num_classes = len(names)
        self._index_by_name = {name.casefold(): index for index, name in enumerate(names)}
        self._index_by_normalized_name = {
            name: index for index, name in enumerate(normalized_names) if name_counts[name] == 1
        }

    def has_name(self, text: str) -> bool:
        """Return whether `text` is a class name, ignoring letter case and outer whitespace."""
        return text.strip().casefold() in self._index_by_name

    def parse_class(self, text: str) -> int:
        """Return the index of the class that `text` names or numbers.

        Raises:
            KeyError: If `text` identifies no class, or several.
        """
        if self.has_name(text):
            return self._index_by_name[text.strip().casefold()]
        if _NUMBER.fullmatch(text.strip()):
            number = float(text.replace(",", "."))
            if not number.is_integer() or number >= self._num_classes:
                raise KeyError(text)
            return int(number)
        return self._index_by_normalized_name[normalize_class_name(text)]

    def parse_class_list(self, text: str) -> list[int]:
        """Return the class indices in a multi-label cell. `2,0` is parsed as two classes.

        Raises:
            KeyError: If an item identifies no class, or if `text` is a multi-hot vector.
        """
        if text.casefold() in (EMPTY_LABEL_TEXT, "[]"):
            return []
        if self.has_name(text) or _DECIMAL_COMMA_NUMBER.fullmatch(text):
            return [self.parse_class(text)]
        if not text.strip(" ,;|[]"):
            raise KeyError(text)
        if _NUMBER_LIST.fullmatch(text):
            class_indices = [self.parse_class(number) for number in re.findall(r"\d+", text)]
            if self._is_multi_hot(class_indices):
                raise KeyError(text)
            return class_indices
        return [self.parse_class(name) for name in re.split("[|;]", text) if name.strip()]

    def _is_multi_hot(self, values: list[int]) -> bool:
        has_duplicates = len(set(values)) < len(values)
        return has_duplicates and len(values) == self._num_classes and max(values) <= 1


def normalize_class_name(name: str) -> str:
    """Return a key that ignores letter case, spacing, commas, underscores and Unicode form."""
    words = re.sub("[,_]", " ", unicodedata.normalize("NFC", name)).casefold().split()
    return " ".join(words)


def format_multi_label(class_indices: Sequence[int] | None) -> str | None:
    """Format a label for a cell, as `3|17` or `none`. A missing label stays `None`."""
    if class_indices is None:
        return None
    return LABEL_SEPARATOR.join(map(str, class_indices)) or EMPTY_LABEL_TEXT


def read_labels(cells: Cells, vocabulary: Vocabulary, level: LevelName) -> pa.Array:
    """Parse the column `level` of `cells`.

    Returns:
        For each row, a class index or, at a multi-label level, a list of class indices. An empty
        cell or -1 is null.

    Raises:
        InputError: If a cell has an unknown class, or an ambiguous comma.
    """
    lookup = ClassLookup(vocabulary, level)
    is_multi_label = vocabulary.is_multi_label(level)
    texts = cells.read_strings(level)
    distinct_texts = set(texts) - {""}
    if is_multi_label:
        _check_unambiguous_commas(cells, level, texts, distinct_texts)

    label_by_text: dict[str, list[int] | None] = {"": None}
    for text in distinct_texts:
        with suppress(KeyError):  # All invalid cells are reported together below.
            if _MISSING_LABEL.fullmatch(text) and not lookup.has_name(text):
                label_by_text[text] = None
            elif is_multi_label:
                label_by_text[text] = lookup.parse_class_list(text)
            else:
                label_by_text[text] = [lookup.parse_class(text)]
    is_invalid = np.array([text not in label_by_text for text in texts])
    max_index = len(vocabulary.names(level)) - 1
    cells.raise_if_any(
        is_invalid[:, None], [level], f"not the name or number (0 to {max_index}) of a {level}"
    )

    labels = [label_by_text[text] for text in texts]
    if is_multi_label:
        return build_multi_label_column(labels)
    return build_single_label_column([label[0] if label else None for label in labels])


def _check_unambiguous_commas(
    cells: Cells, column: str, texts: list[str], distinct_texts: set[str]
) -> None:
    """Reject `2,0`, unless another cell shows that commas separate classes."""
    if any(map(_COMMA_SEPARATED_LIST.fullmatch, distinct_texts)):
        return
    ambiguous_texts = set(filter(_AMBIGUOUS_COMMA.fullmatch, distinct_texts))
    is_ambiguous = np.array([text in ambiguous_texts for text in texts])
    cells.raise_if_any(
        is_ambiguous[:, None],
        [column],
        "ambiguous (one class with a decimal comma, or two classes)",
        f"Write one class as 2, and two as 2{LABEL_SEPARATOR}0",
    )
