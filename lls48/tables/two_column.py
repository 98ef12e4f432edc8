"""Read two-column text whose cells are separated by any sequence of spaces or separators."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from lls48.errors import FileFormatError
from lls48.tables.delimited import SEPARATORS, read_text
from lls48.tables.header import MAX_TITLE_LINES, RowPredicate
from lls48.tables.limits import TableLimits

_SEPARATORS_TO_SPACES = str.maketrans(dict.fromkeys(f'{SEPARATORS}"', " ") | {"\r": "\n"})
_NONEMPTY_LINE = re.compile(r"\S.*")


@dataclass(frozen=True)
class TwoColumnText:
    """A table of two columns in text."""

    path: Path
    first_row: list[str]
    text: str
    """Starts at `first_row`, and has spaces in place of separators and quotes."""

    def load_columns(self, column_indices: list[int], *, has_header: bool) -> pa.Table:
        """Load columns as strings. The second cell is the rest of its line, including spaces."""
        lines = pc.ascii_trim_whitespace(pc.split_pattern([self.text], "\n").flatten())
        lines = lines.filter(pc.binary_length(lines).cast(pa.bool_()))
        if has_header:
            lines = lines[1:]
        lines = lines.filter(pc.invert(pc.starts_with(lines, "#")))
        rows = pc.ascii_split_whitespace(lines, max_splits=1)
        if (row_index := pc.index(pc.list_value_length(rows), 1).as_py()) >= 0:
            raise FileFormatError(
                f"{self.path}: the row {lines[row_index].as_py()[:60]!r} has 1 cell where 2 are "
                "expected. Correct or remove that row."
            )
        return pa.table({str(index): pc.list_element(rows, index) for index in column_indices})


def open_two_column_text(
    path: Path, limits: TableLimits, is_first_row: RowPredicate
) -> TwoColumnText | None:
    """Open the table that starts at the first line for which `is_first_row` is true, if any."""
    text = read_text(path, limits).translate(_SEPARATORS_TO_SPACES)
    for line in islice(_NONEMPTY_LINE.finditer(text), MAX_TITLE_LINES + 1):
        cells = [*line[0].rstrip().split(maxsplit=1), ""][:2]
        if is_first_row(cells):
            return TwoColumnText(path, cells, text[line.start() :])
    return None
