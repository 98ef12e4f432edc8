"""Convert loaded cells to strings, numbers or booleans, and name the cells that are invalid."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lls48.errors import FileFormatError
from lls48.utils.text import format_truncated_list

_MAX_REPORTED_CELLS = 3
_MAX_EXACT_INTEGER = 2**53
_NUMBER_REPLACEMENTS = {"−": "-", "true": "1", "false": "0"}


@dataclass(frozen=True)
class Cells:
    """Columns that were loaded from the file at `path`.

    Each `read_*` method raises `FileFormatError` for an invalid cell, and identifies its row by
    the value in the first column.
    """

    path: Path
    table: pa.Table

    def __len__(self) -> int:
        return int(self.table.num_rows)

    def read_strings(self, column: str) -> list[str]:
        """Return trimmed strings, with "" for null. A Parquet list becomes `3|17`, or `none`."""
        values = self.table[column].to_pylist()
        if pa.types.is_nested(self.table[column].type):
            return [
                "" if value is None else "|".join(map(str, value)) or "none" for value in values
            ]
        return ["" if value is None else str(value).strip() for value in values]

    def read_numbers(
        self, columns: Sequence[str], reason: str = "not a finite number"
    ) -> NDArray[np.floating[Any]]:
        """Parse `columns` as finite numbers, with decimal points or decimal commas.

        Args:
            columns: The names of the columns.
            reason: Completes "3 cells are ..." in the error for cells that are not numbers.

        Returns:
            A `[row_count, len(columns)]` array: float32 if all columns are stored so, else float64.
        """
        is_float32 = all(self.table[column].type == pa.float32() for column in columns)
        values = np.empty((len(columns), len(self)), np.float32 if is_float32 else np.float64)
        arrow_type = pa.from_numpy_dtype(values.dtype)
        comma_columns = []
        for index, column in enumerate(columns):
            try:
                values[index] = self.table[column].cast(arrow_type).to_numpy()
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                strings = self.get_string_array(column)
                if pc.any(pc.match_substring(strings, ",")).as_py():
                    comma_columns.append(column)
                values[index] = _parse_numbers(strings)
        self.raise_if_any(~np.isfinite(values.T), columns, reason)
        if comma_columns:
            self._check_single_decimal_separator(columns, comma_columns[0])
            self._check_unambiguous_commas(comma_columns)
        elif len(columns) == 1 and self.table[columns[0]].type == pa.string():
            self._check_unambiguous_points(columns[0], values[0])
        return values.T

    def read_integers(self, column: str) -> NDArray[np.int64]:
        """Parse `column` as a `[row_count]` array of integers."""
        values = self.read_numbers([column])
        is_invalid = (values % 1 != 0) | (abs(values) > _MAX_EXACT_INTEGER)
        self.raise_if_any(is_invalid, [column], "not a whole number")
        return values[:, 0].astype(np.int64)

    def read_booleans(self, columns: Sequence[str]) -> NDArray[np.bool_]:
        """Parse `columns` of 0, 1, `true` or `false` as a `[row_count, len(columns)]` array."""
        values = self.read_numbers(columns)
        self.raise_if_any((values != 0) & (values != 1), columns, "neither 0 nor 1")
        return np.ascontiguousarray(values != 0)

    def get_string_array(self, column: str) -> pa.ChunkedArray:
        """Return a column of scalars as untrimmed Arrow strings."""
        if pa.types.is_nested(self.table[column].type):
            raise FileFormatError(
                f"{self.path}: column {column} contains lists, not one number for each row."
            )
        return self.table[column].cast(pa.string())

    def raise_if_any(
        self,
        invalid_mask: NDArray[np.bool_],
        columns: Sequence[str],
        reason: str,
        advice: str = "Correct them and try again",
    ) -> None:
        """Raise a `FileFormatError` that names the first invalid cells, if there are any.

        Args:
            invalid_mask: A `[row_count, len(columns)]` mask of the invalid cells.
            columns: The names of the mask's columns.
            reason: Completes "3 cells are ...".
            advice: The last sentence of the message, without its period.
        """
        if not invalid_mask.any():
            return
        examples = [
            self._describe_cell(int(row), columns[int(column_index)])
            for row in np.flatnonzero(invalid_mask.any(axis=1))[:_MAX_REPORTED_CELLS]
            for column_index in np.flatnonzero(invalid_mask[row])[:_MAX_REPORTED_CELLS]
        ]
        count = int(invalid_mask.sum())
        raise FileFormatError(
            f"{self.path}: {count:,} {'cell is' if count == 1 else 'cells are'} {reason}, first "
            f"{format_truncated_list(examples[:_MAX_REPORTED_CELLS])}. {advice}."
        )

    def _describe_cell(self, row: int, column: str) -> str:
        value = self.table[column][row].as_py()
        value_text = "an empty cell" if value in (None, "") else repr(value)[:30]
        is_key_column = column == self.table.column_names[0]
        row_key = None if is_key_column else self.table.column(0)[row].as_py()
        return f"{value_text} in column {column} of {row_key or f'data row {row + 1}'}"

    def _find_row_containing(self, column: str, substring: str) -> int:
        """Return the first row whose cell contains `substring`, or -1."""
        matches = pc.match_substring(self.get_string_array(column), substring)
        return int(pc.index(matches, True).as_py())

    def _check_single_decimal_separator(self, columns: Sequence[str], comma_column: str) -> None:
        """Next to 0,5 the cell 1.234 may mean 1234, and next to 0.5 so may 1,234."""
        for column in columns:
            if (point_row := self._find_row_containing(column, ".")) >= 0:
                comma_row = self._find_row_containing(comma_column, ",")
                raise FileFormatError(
                    f"{self.path} mixes decimal commas "
                    f"({self._describe_cell(comma_row, comma_column)}) with points "
                    f"({self._describe_cell(point_row, column)}), so either could separate "
                    "thousands. Save it with one decimal separator and no thousands separators."
                )

    def _check_unambiguous_commas(self, columns: Sequence[str]) -> None:
        """Raise if every comma could be a thousands separator, as in 1,234."""
        for column in columns:
            strings = pc.utf8_trim_whitespace(self.get_string_array(column))
            strings = strings.filter(pc.match_substring(strings, ","))
            if not pc.all(pc.match_substring_regex(strings, r"^-?[1-9]\d{0,2},\d{3}$")).as_py():
                return
        raise FileFormatError(
            f"{self.path}: the comma of {strings[0].as_py()!r} in column {column} could separate "
            "decimals or thousands. Save it with decimal points and no thousands separators."
        )

    def _check_unambiguous_points(self, column: str, values: NDArray[np.floating[Any]]) -> None:
        """Raise if the points could be thousands separators, as in the column 998, 999, 1.000."""
        strings = pc.utf8_trim_whitespace(self.table[column])
        has_point = pc.match_substring(strings, ".").to_numpy()
        max_integer = values[~has_point].max(initial=0)
        if not has_point.any() or not 2 <= max_integer < 1000:
            return
        strings = strings.filter(has_point)
        if not pc.all(pc.match_substring_regex(strings, r"^[1-9]\d{0,2}\.\d{3}$")).as_py():
            return
        # A writer that omits the decimals of 999 also omits trailing zeros.
        if pc.any(pc.ends_with(strings, "0")).as_py() or values[has_point].max() < max_integer:
            raise FileFormatError(
                f"{self.path}: the point of {strings[0].as_py()!r} in column {column} could "
                "separate decimals or thousands. Save it with no thousands separators, or with the "
                "same number of decimals in every row."
            )


def _parse_numbers(strings: pa.ChunkedArray) -> NDArray[np.float64]:
    """Parse numbers with padding, decimal commas or Unicode digits. Any other string is NaN."""
    strings = pc.replace_substring(pc.utf8_trim_whitespace(strings), ",", ".")
    try:
        return np.asarray(strings.cast(pa.float64()).to_numpy())
    except pa.ArrowInvalid:
        encoded = strings.fill_null("").combine_chunks().dictionary_encode()
        unique_values = np.array([_parse_number(text) for text in encoded.dictionary.to_pylist()])
        return np.asarray(unique_values[encoded.indices.to_numpy()])


def _parse_number(text: str) -> float:
    text = unicodedata.normalize("NFKC", text).casefold()
    for pattern, replacement in _NUMBER_REPLACEMENTS.items():
        text = text.replace(pattern, replacement)
    if "_" in text:  # Python would parse 01_001 as 1001.
        return np.nan
    try:
        return float(text)
    except ValueError:
        return np.nan
