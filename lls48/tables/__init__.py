"""Read and write tables: Parquet, .xlsx workbooks, and delimited text in any common dialect."""

from lls48.tables.cells import Cells
from lls48.tables.header import normalize_column_name
from lls48.tables.reader import TableFile, open_numeric_table, open_table, open_two_column_table
from lls48.tables.times import find_time_column, read_seconds
from lls48.tables.writer import write_table

__all__ = [
    "Cells",
    "TableFile",
    "find_time_column",
    "normalize_column_name",
    "open_numeric_table",
    "open_table",
    "open_two_column_table",
    "read_seconds",
    "write_table",
]
