"""Modify a CSV file that a person may have edited, preserving all other cells."""

import csv
import io
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from lls48.errors import FileFormatError
from lls48.tables import normalize_column_name
from lls48.utils.files import write_bytes

DELIMITERS = ",;\t|"
_REPAIR_ADVICE = "Repair the file, or move it elsewhere so that a new one is written."


@dataclass(kw_only=True)
class EditableTable:
    """A CSV file in memory. Saving preserves its encoding, delimiter, header and row order."""

    path: Path
    encoding: str
    delimiter: str
    line_ending: str
    preamble: str
    """Any title lines and the header line, verbatim."""
    columns: list[str]
    """The column names, normalized as `open_table` does."""
    rows: list[list[str]]
    is_modified: bool = False

    @classmethod
    def read(cls, path: Path, required_columns: Collection[str]) -> Self:
        """Read `path`, whose header is the first line that has all of `required_columns`.

        Raises:
            FileFormatError: If there is no such line, or the rows are not valid CSV.
        """
        content = path.read_bytes()
        encoding = json.detect_encoding(content)
        try:
            # Bytes of a legacy code page are written back unchanged.
            text = content.decode(encoding, "surrogateescape")
            stream = io.StringIO(text, newline="")
            for line in stream:
                for delimiter in DELIMITERS:
                    header = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                    columns = list(map(normalize_column_name, header))
                    if not set(required_columns) <= set(columns):
                        continue
                    line_ending = "\r\n" if line.endswith("\r\n") else "\n"
                    preamble = text[: stream.tell()].rstrip("\r\n") + line_ending
                    reader = csv.reader(
                        stream, delimiter=delimiter, skipinitialspace=True, strict=True
                    )
                    return cls(
                        path=path,
                        encoding=encoding,
                        delimiter=delimiter,
                        line_ending=line_ending,
                        preamble=preamble,
                        columns=columns,
                        rows=list(reader),
                    )
        except (UnicodeDecodeError, csv.Error) as error:
            raise FileFormatError(f"{path} is not valid CSV ({error}). {_REPAIR_ADVICE}") from None
        raise FileFormatError(
            f"{path} has no header with {' and '.join(required_columns)}. {_REPAIR_ADVICE}"
        )

    def get_column(self, name: str) -> list[str]:
        """Return one stripped value for each row. A missing cell or column gives `""`."""
        if name not in self.columns:
            return [""] * len(self.rows)
        index = self.columns.index(name)
        return [row[index].strip() if index < len(row) else "" for row in self.rows]

    def set_cell(self, row_index: int, column: str, value: str) -> None:
        """Set one cell of an existing column, padding a short row with empty cells."""
        row = self.rows[row_index]
        row += [""] * (len(self.columns) - len(row))
        row[self.columns.index(column)] = value
        self.is_modified = True

    def append_row(self, values: Mapping[str, object]) -> None:
        """Append a row, with empty cells in the columns that `values` lacks."""
        self.rows.append([str(values.get(column, "")) for column in self.columns])
        self.is_modified = True

    def save(self) -> None:
        """Write the file atomically, if any cell or row has changed."""
        if not self.is_modified:
            return
        body = io.StringIO(newline="")
        writer = csv.writer(body, delimiter=self.delimiter, lineterminator=self.line_ending)
        writer.writerows(self.rows)
        text = self.preamble + body.getvalue()
        write_bytes(self.path, text.encode(self.encoding, "surrogateescape"))
