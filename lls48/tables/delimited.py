"""Read delimited text: find its header and separator, and load columns."""

import csv
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lls48.errors import FileFormatError, LimitExceededError
from lls48.tables.header import MAX_TITLE_LINES, SAMPLE_ROW_COUNT, RowPredicate, check_title_line
from lls48.tables.limits import DEFAULT_TABLE_LIMITS, TableLimits, translate_read_errors
from lls48.tables.quoting import find_record_end, get_line_number, validate_quotes
from lls48.tables.writer import unescape_formulas
from lls48.utils.text import REPLACEMENT_CHARACTER, decode_text

SEPARATORS = ",;\t|"

_GZIP_SIGNATURE = b"\x1f\x8b"
_CHUNK_BYTES = 2**22
_COUNTING_BLOCK_BYTES = 2**18
_MAX_HEADER_BYTES = 2**20
_MAX_BUFFERED_BYTES = 2**28
"""Decompressed bytes that are buffered before the total is known to be within the limit."""
_LINE = re.compile(rb"[^\r\n]{1,%d}" % _MAX_HEADER_BYTES)


def read_text(path: Path, limits: TableLimits = DEFAULT_TABLE_LIMITS) -> str:
    """Read a text file, which may be compressed. Invalid bytes become `UNDECODABLE`."""
    limits.check(path, path.stat().st_size)
    with path.open("rb") as file:
        compression = "gzip" if file.read(2) == _GZIP_SIGNATURE else "detect"
    with translate_read_errors(path):
        with pa.input_stream(path, compression) as stream:
            is_compressed = isinstance(stream, pa.CompressedInputStream)
            content = _decompress(path, compression, limits) if is_compressed else stream.read()
        return decode_text(content, path, errors="replace")


def _decompress(path: Path, compression: str, limits: TableLimits) -> bytes:
    """Decompress a file. A large one is measured first, so rejecting it takes little memory."""
    chunks = []
    byte_count = 0
    line_count = 0
    with pa.input_stream(path, compression) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            byte_count += len(chunk)
            line_count += _count_byte(chunk, "\n")
            limits.check(path, byte_count, row_count=line_count)
            if len(chunk) == _CHUNK_BYTES and b"\n" not in chunk and b"\r" not in chunk:
                raise LimitExceededError(
                    f"{path} has a line of more than {_CHUNK_BYTES:,} bytes, which is the limit. "
                    "Check that it is a table."
                )
            chunks.append(chunk)
            if byte_count > _MAX_BUFFERED_BYTES:
                chunks.clear()
    if byte_count <= _MAX_BUFFERED_BYTES:
        return b"".join(chunks)
    with pa.input_stream(path, compression) as stream:
        return bytes(stream.read(byte_count))


def _count_byte(content: bytes, character: str) -> int:
    """Count with NumPy, in blocks that fit in the CPU cache: it is faster than `bytes.count`."""
    array = np.frombuffer(content, np.uint8)
    offsets = range(0, len(array), _COUNTING_BLOCK_BYTES)
    blocks = (array[offset : offset + _COUNTING_BLOCK_BYTES] for offset in offsets)
    return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)


@dataclass(frozen=True)
class DelimitedText:
    """A table in UTF-8 text whose quotes are valid."""

    path: Path
    content: bytes
    body_offset: int
    """The offset in `content` of the data rows."""
    separator: str
    first_row: list[str]
    has_invalid_bytes: bool
    """Whether any part of the file was not valid Unicode."""

    @cached_property
    def _has_apostrophes(self) -> bool:
        return b"'" in self.content

    def load_unchecked_columns(self, column_indices: list[int]) -> pa.Table:
        """Load columns as strings, so that `007` is preserved and an invalid cell can be named."""
        names = [str(index) for index in column_indices]
        ragged_rows: list[Any] = []

        def handle_ragged_row(row: Any) -> str:
            text = row.text.strip(f' \t`"{self.separator}')
            is_comment = text.startswith("#") and row.actual_columns == 1
            if not text or is_comment:
                return "skip"
            ragged_rows.append(row)
            return "error"

        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(memoryview(self.content)[self.body_offset :] or b"\n"),
                pyarrow.csv.ReadOptions(
                    column_names=list(map(str, range(len(self.first_row)))), block_size=_CHUNK_BYTES
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    invalid_row_handler=handle_ragged_row,
                ),
                pyarrow.csv.ConvertOptions(
                    include_columns=names,
                    column_types=dict.fromkeys(names, pa.string()),
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            if not ragged_rows:
                raise
            raise self._create_ragged_row_error(ragged_rows[0]) from None
        return unescape_formulas(table) if self._has_apostrophes else table

    def load_columns(self, column_indices: list[int]) -> pa.Table:
        """Load columns, which must be ASCII if any part of the file is not valid Unicode."""
        table = self.load_unchecked_columns(column_indices)
        if not self.has_invalid_bytes:
            return table
        # Text in a legacy code page can be valid UTF-8 by chance, with other characters.
        for column in table.columns:
            if (row_index := pc.index(pc.string_is_ascii(column), False).as_py()) >= 0:
                value = column[row_index].as_py()
                location = self._find_location(re.escape(value.encode()).replace(b'"', b'"+'))
                raise FileFormatError(
                    f"{location}: the file is not UTF-8, so {value[:40]!r} cannot be read "
                    'reliably. In Excel, save it as "CSV UTF-8" or as a workbook (.xlsx).'
                )
        return table

    def _find_location(self, pattern: bytes) -> str:
        """Return the path and, if `pattern` matches in the data rows, the line number."""
        match = re.compile(pattern).search(self.content, self.body_offset)
        if match is None:
            return str(self.path)
        return f"{self.path}, line {get_line_number(self.content, match.start())}"

    def _create_ragged_row_error(self, row: Any) -> FileFormatError:
        column_count = len(self.first_row)
        advice = "Correct or remove that row."
        if self.separator == "," and row.actual_columns > column_count:
            advice = (
                "Put quotes around a cell that contains commas. If the numbers have decimal "
                "commas, save the file with semicolons between the cells."
            )
        location = self._find_location(rb"(?<![^\r\n])%b(?![^\r\n])" % re.escape(row.text.encode()))
        return FileFormatError(
            f"{location}: the row starting {row.text[:60]!r} has {row.actual_columns} cells "
            f"where {column_count} are expected. {advice}"
        )


def open_delimited(
    path: Path, limits: TableLimits, is_first_row: RowPredicate, *, has_header: bool
) -> DelimitedText | None:
    """Open the table that starts at the first line for which `is_first_row` is true, if any."""
    text = read_text(path, limits)
    has_invalid_bytes = REPLACEMENT_CHARACTER in text
    content = text.encode()
    del text
    title_lines: list[re.Match[bytes]] = []
    for line in islice(_LINE.finditer(content), MAX_TITLE_LINES + 1):
        separator, cells = _detect_separator(line[0], is_first_row)
        if is_first_row(cells):
            break
        title_lines.append(line)
    else:
        return None

    start = line.start()
    line_count = max(_count_byte(content, "\n"), _count_byte(content, "\r"))
    first_row = _split_cells(content[start : find_record_end(content, start, separator)], separator)
    limits.check(path, cell_count=line_count * len(first_row), row_count=line_count)
    content = validate_quotes(path, content, start, separator, len(first_row))
    end = find_record_end(content, start, separator)
    if has_header and title_lines:
        sample_lines = islice(_LINE.finditer(content, end), SAMPLE_ROW_COUNT)
        data_rows = [_split_cells(sample[0], separator) for sample in sample_lines]
        for title in title_lines:
            location = f"{path}, line {get_line_number(content, title.start())}"
            check_title_line(location, _split_cells(title[0], separator), data_rows)
    body_offset = end if has_header else start
    return DelimitedText(path, content, body_offset, separator, first_row, has_invalid_bytes)


def _detect_separator(line: bytes, is_first_row: RowPredicate) -> tuple[str, list[str]]:
    """Return the separator that splits `line` into the most cells, and those cells."""
    candidates = [(separator, _split_cells(line, separator)) for separator in SEPARATORS]
    return max(candidates, key=lambda candidate: (len(candidate[1]), is_first_row(candidate[1])))


def _split_cells(record: bytes, separator: str) -> list[str]:
    text = record.decode(errors="ignore")  # `_LINE` can truncate a line inside a character.
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True))
