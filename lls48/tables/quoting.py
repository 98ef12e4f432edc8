"""Validate the quotes of delimited text. Arrow's parser lets an unclosed quote consume rows."""

import re
from pathlib import Path

import numpy as np

from lls48.errors import FileFormatError

_ADVICE = 'Enclose the whole cell in quotes and double each quote inside it, as in "5"" port".'
_BLOCK_BYTES = 2**18
_LINE_REST = re.compile(rb"[^\r\n]*")


def get_line_number(content: bytes, offset: int) -> int:
    """Return the 1-based number of the line that contains `offset`."""
    lf_count = content.count(b"\n", 0, offset)
    cr_count = content.count(b"\r", 0, offset)
    crlf_count = content.count(b"\r\n", 0, offset)
    return 1 + lf_count + cr_count - crlf_count


def find_record_end(content: bytes, start: int, separator: str) -> int:
    """Return the offset of the first line break from `start` that is outside a quoted cell."""
    delimiter = re.escape(separator).encode()
    cell = rb'(?: *"(?:[^"]++|"")*+")?[^%b\r\n]*+' % delimiter
    record = re.compile(rb"%b(?:%b%b)*+" % (cell, delimiter, cell))
    return _skip_match(record, content, start)


def validate_quotes(
    path: Path, content: bytes, start: int, separator: str, column_count: int
) -> bytes:
    """Check the quoted cells of the table at `content[start:]`.

    A quote opens a cell only at its start, after optional spaces. Elsewhere it is a literal.

    Returns:
        `content` without the spaces before opening quotes, which Arrow does not allow.

    Raises:
        FileFormatError: If a quote is unclosed, has text after it, or encloses apparent rows.
    """
    delimiter = separator.encode()
    if content.find(b'"', start) < 0 or _has_only_single_line_quotes(content, start, delimiter):
        return content
    boundary = re.escape(delimiter) + rb"\r\n"
    cell_end = rb'"(?= *+(?![^%b]))' % boundary
    # Matches up to the first quote that is not part of a well-formed cell on one line.
    regular_text = re.compile(
        rb'[^"]*+(?:(?<![^%b])"[^"\r\n]*+(?:""[^"\r\n]*+)*+%b[^"]*+)*+' % (boundary, cell_end)
    )
    quoted_cell = re.compile(rb'"(?:[^"]++|"")*+%b' % cell_end)
    unquoted_cell = re.compile(rb"[^%b]*" % boundary)
    # A writer that quotes every cell leaves no two stray quotes that pair up.
    fully_quoted_row = re.compile(rb'"[^"]*"(?:%b"[^"]*")*+(?![^\r\n])' % re.escape(delimiter))
    is_fully_quoted = bool(fully_quoted_row.match(content, start))

    output_chunks = []
    copied_offset = 0
    offset = start
    while (quote_offset := _skip_match(regular_text, content, offset)) < len(content):
        cell_start = quote_offset
        while cell_start > start and content[cell_start - 1] == ord(" "):
            cell_start -= 1
        if cell_start > start and content[cell_start - 1] not in delimiter + b"\r\n":
            offset = _skip_match(unquoted_cell, content, quote_offset)
            continue
        cell = quoted_cell.match(content, quote_offset)
        if cell is None:
            raise _create_quote_error(
                path, content, quote_offset, "is not closed at the end of its cell"
            )
        if not is_fully_quoted and _encloses_rows(cell, delimiter, column_count):
            end_line_number = get_line_number(content, cell.end())
            reason = f"is closed only on line {end_line_number}, so several rows would be one cell"
            raise _create_quote_error(path, content, quote_offset, reason)
        if cell_start < quote_offset:
            output_chunks.append(content[copied_offset:cell_start])
            copied_offset = quote_offset
        offset = cell.end()
    return b"".join([*output_chunks, content[copied_offset:]]) if output_chunks else content


def _has_only_single_line_quotes(content: bytes, start: int, delimiter: bytes) -> bool:
    """Return whether every quote belongs to a well-formed, unpadded cell on one line.

    This is the usual case, and is several times faster to check than with regular expressions.
    """
    is_boundary = np.zeros(256, bool)
    is_boundary[list(delimiter + b'\r\n"')] = True
    while start < len(content):
        end = _skip_match(_LINE_REST, content, min(start + _BLOCK_BYTES, len(content)))
        block = np.frombuffer(b"\n%b\n" % content[start:end], np.uint8)
        quote_offsets = np.flatnonzero(block == ord('"'))
        line_break_offsets = np.flatnonzero((block == ord("\n")) | (block == ord("\r")))
        if (np.searchsorted(quote_offsets, line_break_offsets) % 2).any():
            return False
        bytes_before_opening = block.take(quote_offsets[0::2] - 1)
        bytes_after_closing = block.take(quote_offsets[1::2] + 1)
        if not is_boundary.take(bytes_before_opening).all():
            return False
        if not is_boundary.take(bytes_after_closing).all():
            return False
        start = end
    return True


def _skip_match(pattern: re.Pattern[bytes], content: bytes, offset: int) -> int:
    """Return the end of the match of `pattern` at `offset`, or `offset` if there is none."""
    match = pattern.match(content, offset)
    return match.end() if match else offset


def _encloses_rows(cell: re.Match[bytes], delimiter: bytes, column_count: int) -> bool:
    """Return whether the first line of `cell` and a later one each have the cells of a row."""
    content = cell.string
    if b"\n" not in cell[0] and b"\r" not in cell[0]:
        return False
    line_start = cell.start()
    while line_start and content[line_start - 1] not in b"\r\n":
        line_start -= 1
    lines = content[line_start : _skip_match(_LINE_REST, content, cell.end())].splitlines()
    is_row = [line.count(delimiter) >= column_count - 1 for line in lines]
    return is_row[0] and any(is_row[1:])


def _create_quote_error(path: Path, content: bytes, offset: int, reason: str) -> FileFormatError:
    excerpt = content[offset : offset + 40].splitlines()[0].decode(errors="ignore")
    return FileFormatError(
        f"{path}, line {get_line_number(content, offset)}: the quote that starts {excerpt!r} "
        f"{reason}. {_ADVICE}"
    )
