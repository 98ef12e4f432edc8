"""Size limits for tables, and the conversion of parser errors."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from lls48.errors import FileFormatError, LimitExceededError


@dataclass(frozen=True)
class TableLimits:
    """The maximum size of a table, which bounds the memory that reading it can take."""

    max_bytes: int = 4 * 2**30
    """The size after decompression."""
    max_cells: int = 10**9
    max_rows: int = 10**8

    def check(
        self, path: Path, byte_count: int = 0, cell_count: int = 0, row_count: int = 0
    ) -> None:
        """Raise `LimitExceededError` if a count of the table at `path` exceeds its limit."""
        for count, limit, unit in (
            (byte_count, self.max_bytes, "bytes"),
            (cell_count, self.max_cells, "cells"),
            (row_count, self.max_rows, "rows"),
        ):
            if count > limit:
                raise LimitExceededError(
                    f"{path} has more than {limit:,} {unit}, which is the limit. "
                    "Remove the rows or columns that are not needed."
                )


DEFAULT_TABLE_LIMITS = TableLimits()


@contextmanager
def translate_read_errors(path: Path) -> Iterator[None]:
    """Convert a parser's or decompressor's error, or exhausted memory, to an `InputError`."""
    try:
        yield
    except MemoryError:
        raise LimitExceededError(
            f"{path} does not fit in the available memory. Save it as Parquet, or remove the "
            "rows or columns that are not needed."
        ) from None
    except (pa.ArrowException, OSError, csv.Error) as error:
        raise FileFormatError(
            f"{path} is not a table, or is damaged or truncated: {str(error)[:200]}"
        ) from None
