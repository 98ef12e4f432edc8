"""Scan an .xlsx file for what calamine does not report: sizes, time formats and formulas."""

import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from lls48.errors import FileFormatError, LimitExceededError
from lls48.tables.limits import TableLimits

CellIndex = tuple[int, int]
"""The zero-based row index and column index."""

_BUILT_IN_HOUR_MINUTE_FORMAT_IDS = ("20", "32")
_CELL_MEMORY_FACTOR = 10
"""A workbook's cell takes about this many times the memory of a cell in a text file."""


@dataclass
class SheetScan:
    """The properties of one worksheet's cells."""

    hour_minute_cells: set[CellIndex] = field(default_factory=set)
    """Cells formatted as `h:mm`, as Excel formats a typed `12:40`."""
    uncalculated_cells: set[CellIndex] = field(default_factory=set)
    """Formulas without a stored result, which calamine returns as empty cells."""
    row_count: int = 0
    column_count: int = 0
    shared_string_count: int = 0


def scan_workbook(path: Path, limits: TableLimits) -> dict[str, SheetScan]:
    """Scan each worksheet, by name, and enforce `limits` before calamine allocates its cells."""
    with ZipFile(path) as archive:
        members = archive.namelist()
        if "xl/workbook.xml" not in members:
            raise FileFormatError(
                f"{path} is an archive, but not an .xlsx workbook. "
                "Save the table as .xlsx, CSV or Parquet."
            )
        limits.check(path, sum(member.file_size for member in archive.infolist()))
        styles = _find_hour_minute_styles(archive) if "xl/styles.xml" in members else set()
        scans = {
            name: _scan_sheet(archive, member, styles)
            for name, member in _find_sheet_members(archive).items()
        }
        has_shared_strings = "xl/sharedStrings.xml" in members
        shared_strings_xml = archive.read("xl/sharedStrings.xml") if has_shared_strings else b""

    # Calamine allocates a sheet's whole rectangle, and copies a shared string for every cell.
    longest_string_bytes = max(map(len, re.split(rb"</(?:\w+:)?si>", shared_strings_xml)))
    shared_string_count = sum(scan.shared_string_count for scan in scans.values())
    limits.check(path, longest_string_bytes * shared_string_count)
    cell_count = sum(scan.row_count * scan.column_count for scan in scans.values())
    max_cell_count = limits.max_cells // _CELL_MEMORY_FACTOR
    if cell_count > max_cell_count:
        raise LimitExceededError(
            f"{path} spans more than {max_cell_count:,} cells, which is the limit for "
            "a workbook. Delete any cells far outside the table, or save it as CSV."
        )
    return scans


def _find_sheet_members(archive: ZipFile) -> dict[str, str]:
    """Return the archive member of each worksheet, by sheet name."""
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {element.get("Id"): element.get("Target", "") for element in relationships}
    members = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        attributes = {key.rpartition("}")[2]: value for key, value in sheet.items()}
        target = targets[attributes["id"]].removeprefix("/").removeprefix("xl/")
        members[attributes["name"]] = f"xl/{target}"
    return members


def _find_hour_minute_styles(archive: ZipFile) -> set[str]:
    """Return the indices of the cell styles whose number format is `h:mm`."""
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    format_ids: set[str | None] = set(_BUILT_IN_HOUR_MINUTE_FORMAT_IDS)
    for number_format in styles.iterfind("{*}numFmts/{*}numFmt"):
        code = number_format.get("formatCode", "")
        if re.fullmatch(r"(\[\$[^]]*\])?\[?h+\]?\\?:m+(;@)?", code, re.IGNORECASE):
            format_ids.add(number_format.get("numFmtId"))
    cell_styles = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(index) for index, style in cell_styles if style.get("numFmtId") in format_ids}


@cache
def _parse_column_letters(letters: str) -> int:
    """Convert `A` to 0, and `AA` to 26."""
    column_number = 0
    for letter in letters.upper():
        column_number = 26 * column_number + ord(letter) - ord("A") + 1
    return column_number - 1


def _scan_sheet(archive: ZipFile, member: str, hour_minute_styles: set[str]) -> SheetScan:
    """Stream the XML: `c` is a cell, `v` or `is` is its value, and `f` is its formula."""
    scan = SheetScan()
    row = column = -1
    cell_attributes: dict[str, str] = {}

    def mark_calculated(text: str) -> None:
        if text.strip():
            scan.uncalculated_cells.discard((row, column))

    def start_element(name: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, cell_attributes
        tag = name.rpartition(":")[2]
        parser.CharacterDataHandler = None
        if tag == "c":
            cell_attributes = attributes
            column += 1
            if reference := attributes.get("r"):
                letters = reference.rstrip("0123456789")
                row = int(reference[len(letters) :]) - 1
                column = _parse_column_letters(letters)
        elif tag in ("v", "is"):
            scan.row_count = max(scan.row_count, row + 1)
            scan.column_count = max(scan.column_count, column + 1)
            if cell_attributes.get("t") == "s":
                scan.shared_string_count += 1
            if cell_attributes.get("s", "0") in hour_minute_styles:
                scan.hour_minute_cells.add((row, column))
            if cell_attributes.get("t") in ("str", "inlineStr"):  # The result may be "".
                scan.uncalculated_cells.discard((row, column))
            elif scan.uncalculated_cells:
                parser.CharacterDataHandler = mark_calculated
        elif tag == "f":
            scan.uncalculated_cells.add((row, column))
        elif tag == "row":
            row = int(attributes["r"]) - 1 if "r" in attributes else row + 1
            column = -1
        elif tag == "extLst":  # Validation rules have `f` elements that belong to no cell.
            row = column = -1

    parser = expat.ParserCreate()
    parser.StartElementHandler = start_element
    with archive.open(member) as file:
        parser.ParseFile(file)
    return scan
