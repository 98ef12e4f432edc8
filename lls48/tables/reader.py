"""Open a table in any supported format, and load the requested columns."""

__lazy_modules__ = ["lls48.tables.parquet"]

import logging
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from lls48.errors import FileFormatError, InputError
from lls48.tables.cells import Cells
from lls48.tables.delimited import open_delimited
from lls48.tables.header import (
    MAX_TITLE_LINES,
    RowPredicate,
    find_similar_column,
    normalize_column_name,
)
from lls48.tables.limits import DEFAULT_TABLE_LIMITS, TableLimits, translate_read_errors
from lls48.tables.parquet import ParquetTable
from lls48.tables.two_column import open_two_column_text
from lls48.utils.text import format_count, format_truncated_list

logger = logging.getLogger(__name__)

_PARQUET_SIGNATURE = b"PAR1"
_ZIP_SIGNATURE = b"PK\x03\x04"
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_NUMERIC_CELL = re.compile(r"\s*\d[\d.,eE+-]*\s*")

ColumnLoader = Callable[[list[int]], pa.Table]


@dataclass(frozen=True)
class TableFile:
    """A table whose header has been read."""

    path: Path
    columns: list[str]
    """The normalized column names."""
    load_columns: ColumnLoader
    metadata: dict[bytes, bytes] = field(default_factory=dict)
    """The key-value metadata of a Parquet file."""
    count_rows: Callable[[], int] | None = None
    """Counts the rows that have a value in any column."""

    def read(self, columns: Sequence[str]) -> Cells:
        """Load `columns`, skipping the rows in which all of them are empty.

        A warning is logged if a skipped row has a value in another column.

        Args:
            columns: Normalized names. Error messages identify a row by its value in the first.

        Raises:
            InputError: If a column is missing or repeated, if there are no rows, or if the file is
                malformed or exceeds its limits.
        """
        self._check_columns(columns)
        indices_by_name = {name: index for index, name in enumerate(self.columns)}
        with translate_read_errors(self.path):
            all_rows = self.load_columns([indices_by_name[name] for name in columns])
            table = _drop_empty_rows(all_rows.rename_columns(list(columns)))
            skipped_count = 0
            if len(table) < len(all_rows) and self.count_rows:
                skipped_count = self.count_rows() - len(table)
        if not table.num_rows:
            raise FileFormatError(f"{self.path} has a header but no rows.")
        if skipped_count > 0:
            logger.warning(
                "%s: skipped %s with no value in the columns %s.",
                self.path,
                format_count(skipped_count, "row"),
                format_truncated_list(columns),
            )
        return Cells(self.path, table)

    def _check_columns(self, columns: Sequence[str]) -> None:
        counts = Counter(self.columns)
        if missing := [name for name in columns if not counts[name]]:
            unused_columns = (name for name in counts if name not in columns)
            similar = find_similar_column(missing[0], unused_columns)
            advice = f"Rename {similar!r} if it is that column." if similar else "Add it."
            raise FileFormatError(
                f"{self.path} lacks the column {format_truncated_list(missing)}. {advice}"
            )
        if duplicates := [name for name in columns if counts[name] > 1]:
            raise FileFormatError(
                f"{self.path} has the column {format_truncated_list(duplicates)} twice. Keep one."
            )


def find_table(directory: Path, file_names: Sequence[str]) -> Path | None:
    """Return the one file of `file_names` that exists in `directory`, or None.

    A workbook next to a file of another format is assumed to be that file's source, and is
    ignored with a warning.

    Raises:
        InputError: If several other files of `file_names` exist.
    """
    paths = [directory / name for name in file_names if (directory / name).exists()]
    preferred_paths = [path for path in paths if path.suffix != ".xlsx"] or paths
    if not preferred_paths:
        return None
    if len(preferred_paths) > 1:
        names = " and ".join(path.name for path in preferred_paths)
        raise InputError(f"{directory} has {names}. Keep one.")
    for path in set(paths) - set(preferred_paths):
        logger.warning(
            "%s is not read, because %s is in the same directory. Keep only one.",
            path,
            preferred_paths[0].name,
        )
    return preferred_paths[0]


def open_table(
    path: Path, key_columns: Collection[str], limits: TableLimits = DEFAULT_TABLE_LIMITS
) -> TableFile:
    """Open a Parquet file, a workbook or delimited text. The format is detected by content.

    Args:
        path: The file. Text may be compressed.
        key_columns: Normalized names. The header is the first row that has one of them.
        limits: The table's maximum size.

    Raises:
        FileFormatError: If the file has no such header, or is malformed.
        LimitExceededError: If the file exceeds `limits`.
    """

    def is_header(cells: list[str]) -> bool:
        return any(normalize_column_name(cell) in key_columns for cell in cells)

    table = _open_file(path, limits, is_header, has_header=True)
    if table is None or set(key_columns).isdisjoint(table.columns):
        raise FileFormatError(
            f"{path} has no header with the column {' or '.join(key_columns)}. Add one, with at "
            f"most {MAX_TITLE_LINES} title lines above it."
        )
    return table


def open_numeric_table(path: Path) -> TableFile:
    """Open a table of numbers that has no header. Its columns are named `0`, `1` and so on."""

    def is_data_row(cells: list[str]) -> bool:
        numbers = list(filter(_NUMERIC_CELL.fullmatch, cells))
        # A majority suffices, so that an invalid cell in the first row is reported, not skipped.
        is_mostly_numeric = 2 * len(numbers) > len(cells) > 2
        is_numbered_header = len(set(numbers)) == len(numbers)
        return is_mostly_numeric and not is_numbered_header

    table = _open_file(path, DEFAULT_TABLE_LIMITS, is_data_row, has_header=False)
    if table is None:
        raise FileFormatError(f"{path} has no rows of numbers.")
    return table


def open_two_column_table(
    path: Path,
    key_columns: Collection[str],
    default_columns: tuple[str, str],
    is_data_row: RowPredicate,
    limits: TableLimits = DEFAULT_TABLE_LIMITS,
) -> TableFile:
    """Open two-column text, which needs neither a header nor a consistent separator.

    Args:
        path: A text file.
        key_columns: The names that a header may give the first column.
        default_columns: The column names if there is no header.
        is_data_row: Returns whether two cells are data, and not a title.
        limits: The file's maximum size.
    """

    def is_header(cells: list[str]) -> bool:
        first_name, second_name = map(normalize_column_name, cells)
        return first_name in key_columns and second_name == default_columns[1]

    text = open_two_column_text(path, limits, lambda cells: is_header(cells) or is_data_row(cells))
    if text is None:
        raise FileFormatError(f"{path} has no rows of a {' and then a '.join(default_columns)}.")
    has_header = is_header(text.first_row)
    columns = list(map(normalize_column_name, text.first_row if has_header else default_columns))
    return TableFile(path, columns, partial(text.load_columns, has_header=has_header))


def _open_file(
    path: Path, limits: TableLimits, is_first_row: RowPredicate, *, has_header: bool
) -> TableFile | None:
    """Open the table that starts at the first row for which `is_first_row` is true, if any."""
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == _OLE_SIGNATURE:
        raise FileFormatError(
            f"{path} is an .xls or password-protected workbook. Save it as .xlsx or CSV, "
            "without a password."
        )
    load_columns: ColumnLoader
    load_unchecked_columns: ColumnLoader
    with translate_read_errors(path):
        if signature == _PARQUET_SIGNATURE:
            return _open_parquet(path, limits) if has_header else None
        if signature == _ZIP_SIGNATURE:
            # Imported here, so that other formats also work on a GPU host without calamine.
            from lls48.tables.workbook import open_worksheet

            sheet = open_worksheet(path, limits, is_first_row, has_header=has_header)
            if sheet is None:
                return None
            first_row = sheet.first_row
            load_columns = load_unchecked_columns = sheet.load_columns
        else:
            text = open_delimited(path, limits, is_first_row, has_header=has_header)
            if text is None:
                return None
            first_row = text.first_row
            load_columns = text.load_columns
            load_unchecked_columns = text.load_unchecked_columns

    def count_rows() -> int:
        return len(_drop_empty_rows(load_unchecked_columns(list(range(len(first_row))))))

    if has_header:
        names = [normalize_column_name(name) for name in first_row]
    else:
        last_index = max(index for index, cell in enumerate(first_row) if cell.strip())
        names = [str(index) for index in range(last_index + 1)]
    return TableFile(path, names, load_columns, count_rows=count_rows)


def _open_parquet(path: Path, limits: TableLimits) -> TableFile:
    table = ParquetTable(path, limits)
    return TableFile(
        path=path,
        columns=[normalize_column_name(name) for name in table.schema.names],
        load_columns=table.load_columns,
        metadata=table.schema.metadata or {},
        count_rows=lambda: table.row_count,
    )


def _drop_empty_rows(table: pa.Table) -> pa.Table:
    if pc.all(_get_non_empty_mask(table.column(0)), skip_nulls=False).as_py():
        return table
    return table.filter(reduce(pc.or_kleene, map(_get_non_empty_mask, table.columns)))


def _get_non_empty_mask(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type not in (pa.string(), pa.large_string()):
        return column.is_valid()
    return pc.utf8_length(pc.utf8_trim_whitespace(column)).cast(pa.bool_())
