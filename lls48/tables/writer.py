"""Write a table as Parquet or CSV."""

__lazy_modules__ = ["pyarrow.parquet"]

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import write_csv
from pyarrow.parquet import write_table as write_parquet

from lls48.errors import ConfigurationError
from lls48.utils.files import write_atomically

FORMULA_PREFIX_PATTERN = r"'*[=+@\t\r-]"
"""The start of a cell that a spreadsheet would evaluate. A leading apostrophe escapes it."""


def write_table(path: Path, table: pa.Table) -> None:
    """Write `table` atomically, in the format that the extension of `path` names.

    In CSV, text that a spreadsheet would evaluate as a formula is escaped.

    Raises:
        ConfigurationError: If `path` is a directory, or does not end in `.parquet` or `.csv`.
    """
    extension = path.suffix.lower()
    if extension not in (".parquet", ".csv") or path.is_dir():
        raise ConfigurationError(
            f"Cannot write {path}. Specify a file name that ends in .parquet or .csv."
        )
    with write_atomically(path) as temporary_path:
        if extension == ".parquet":
            write_parquet(table, temporary_path, compression="zstd")
        else:
            columns = [_escape_formulas(column) for column in table.columns]
            write_csv(pa.table(columns, table.column_names), temporary_path)


def unescape_formulas(table: pa.Table) -> pa.Table:
    """Remove the apostrophes that `write_table` adds, from a table of strings."""
    columns = [
        pc.replace_substring_regex(column, f"^( *)'({FORMULA_PREFIX_PATTERN})", r"\1\2")
        if pc.any(pc.starts_with(pc.ascii_ltrim(column, " "), "'")).as_py()
        else column
        for column in table.columns
    ]
    return pa.table(columns, table.column_names)


def _escape_formulas(column: pa.ChunkedArray) -> pa.ChunkedArray:
    value_type = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if value_type not in (pa.string(), pa.large_string(), pa.string_view()):
        return column
    strings = column.cast(pa.string())
    return pc.replace_substring_regex(strings, f"^( *)({FORMULA_PREFIX_PATTERN})", r"\1'\2")
