"""Read a worksheet of an .xlsx workbook as the strings that the same table has in CSV."""

import zlib
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import islice, product
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError

from lls48.errors import FileFormatError, InputError
from lls48.tables.header import MAX_TITLE_LINES, SAMPLE_ROW_COUNT, RowPredicate, check_title_line
from lls48.tables.limits import TableLimits
from lls48.tables.writer import unescape_formulas
from lls48.tables.xlsx_scan import SheetScan, scan_workbook
from lls48.utils.text import format_truncated_list

_EXCEL_EPOCH = datetime(1899, 12, 31)
_MALFORMED_FILE_ERRORS = (
    BadZipFile,
    CalamineError,
    EOFError,
    ExpatError,
    KeyError,  # A missing archive member.
    ParseError,
    RuntimeError,  # An encrypted archive.
    ValueError,  # An invalid cell reference.
    zlib.error,
)


@dataclass(frozen=True)
class Worksheet:
    """The table in one worksheet."""

    location: str
    """The path and the sheet name, for error messages."""
    rows: list[list[Any]]
    scan: SheetScan
    first_row_index: int
    body_row_index: int

    @property
    def first_row(self) -> list[str]:
        """The header or, if there is none, the first data row."""
        return _format_row(self.rows[self.first_row_index])

    def load_columns(self, column_indices: list[int]) -> pa.Table:
        """Load columns as strings."""
        for row, column in sorted(self.scan.uncalculated_cells):
            if row >= self.body_row_index and column in column_indices:
                raise FileFormatError(
                    f"{self.location}, row {row + 1}: the formula in column "
                    f"{self.first_row[column]!r} has no stored result. Open the workbook in a "
                    "spreadsheet program and save it."
                )
        row_indices = range(self.body_row_index, len(self.rows))
        hour_minute_cells = self.scan.hour_minute_cells
        columns = {
            str(column): pa.array(
                [
                    _format_cell(self.rows[row][column], (row, column) in hour_minute_cells)
                    for row in row_indices
                ],
                pa.string(),
            )
            for column in column_indices
        }
        return unescape_formulas(pa.table(columns))


def open_worksheet(
    path: Path, limits: TableLimits, is_first_row: RowPredicate, *, has_header: bool
) -> Worksheet | None:
    """Open the one worksheet that has a row for which `is_first_row` is true, if any."""
    try:
        scans = scan_workbook(path, limits)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheets = {
                name: workbook.get_sheet_by_name(name, load_merged_cells=True)
                for name, scan in scans.items()
                if scan.row_count
            }
    except InputError:
        raise
    except _MALFORMED_FILE_ERRORS as error:
        raise FileFormatError(
            f"{path} is damaged or truncated: {str(error)[:200]}. Save the workbook again."
        ) from None

    tables = {}
    for name, sheet in sheets.items():
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        first_row_index = _find_first_row(rows, is_first_row)
        if first_row_index is not None:
            tables[name] = Worksheet(
                location=f"{path}, sheet {name!r}",
                rows=rows,
                scan=scans[name],
                first_row_index=first_row_index,
                body_row_index=first_row_index + 1 if has_header else first_row_index,
            )
    if not tables:
        return None
    if len(tables) > 1:
        raise FileFormatError(
            f"{path} has such a table in several sheets: {format_truncated_list(tables)}. "
            "Combine them in one sheet, or keep only one."
        )
    name, table = tables.popitem()
    limits.check(path, row_count=len(table.rows))
    if has_header:
        _check_title_rows(table)
    _fill_merged_cells(table, sheets[name])
    return table


def _find_first_row(rows: list[list[Any]], is_first_row: RowPredicate) -> int | None:
    non_empty_indices = (index for index, row in enumerate(rows) if any(cell != "" for cell in row))
    for index in islice(non_empty_indices, MAX_TITLE_LINES + 1):
        if is_first_row(_format_row(rows[index])):
            return index
    return None


def _check_title_rows(table: Worksheet) -> None:
    data_rows = [_format_row(row) for row in table.rows[table.body_row_index :][:SAMPLE_ROW_COUNT]]
    for index, row in enumerate(table.rows[: table.first_row_index]):
        if any(title := _format_row(row)):
            check_title_line(f"{table.location}, row {index + 1}", title, data_rows)


def _fill_merged_cells(table: Worksheet, sheet: CalamineSheet) -> None:
    """Repeat the value of a merged range, which is stored only in its first cell."""
    rows = table.rows
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        if table.body_row_index <= top < len(rows):
            row_indices = range(top, min(bottom + 1, len(rows)))
            for row, column in product(row_indices, range(left, min(right + 1, len(rows[0])))):
                rows[row][column] = rows[top][left]
                if (top, left) in table.scan.hour_minute_cells:
                    table.scan.hour_minute_cells.add((row, column))


def _format_row(row: list[Any]) -> list[str]:
    return [_format_cell(value) for value in row]


def _format_cell(value: Any, is_hour_minute: bool = False) -> str:
    """Format a cell's value. A time is `H:MM:SS`, or `H:MM` if that is the cell's format."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, date) and value.year <= 1900:  # A time of 24 hours or more.
        value = datetime.fromisoformat(value.isoformat()) - _EXCEL_EPOCH
    elif isinstance(value, time):
        value = datetime.combine(_EXCEL_EPOCH, value) - _EXCEL_EPOCH
    if not isinstance(value, timedelta):
        return str(value)
    total_minutes, milliseconds = divmod(round(abs(value).total_seconds() * 1000), 60_000)
    sign = "-" if value.days < 0 else ""
    text = f"{sign}{total_minutes // 60}:{total_minutes % 60:02d}"
    if is_hour_minute and not milliseconds:
        return text
    return f"{text}:{milliseconds / 1000:06.3f}".removesuffix(".000")
