"""Load the columns of a Parquet file without exceeding the size limits."""

from pathlib import Path

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from lls48.errors import FileFormatError
from lls48.tables.limits import TableLimits

_MAX_BATCH_SIZE = 2**16
_TEXT_MEMORY_FACTOR = 4
"""Text counts this many times toward the byte limit, since callers convert it to Python strings."""


class ParquetTable:
    """A Parquet file whose metadata has been read and checked against `limits`."""

    def __init__(self, path: Path, limits: TableLimits) -> None:
        self._path = path
        self._limits = limits
        self._file = ParquetFile(path)
        self.schema: pa.Schema = self._file.schema_arrow
        self.row_count: int = self._file.metadata.num_rows
        limits.check(path, cell_count=self.row_count * len(self.schema), row_count=self.row_count)

    def load_columns(self, column_indices: list[int]) -> pa.Table:
        """Load columns of numbers, of lists of numbers, or of text."""
        all_names = self.schema.names
        names = [all_names[index] for index in column_indices]
        stored_sizes = self._measure_columns(names)
        numeric_names = [name for name in names if _is_numeric(self.schema.field(name).type)]
        numeric_table = self._file.read(numeric_names).select(numeric_names)
        columns = dict(zip(numeric_names, numeric_table.columns, strict=True))
        loaded_bytes = 0
        for name in set(names) - set(numeric_names):
            columns[name] = self._load_in_batches(name, stored_sizes[name], loaded_bytes)
            loaded_bytes += columns[name].nbytes
        return pa.table({name: columns[name] for name in names})

    def _measure_columns(self, names: list[str]) -> dict[str, int]:
        """Return each column's uncompressed size in bytes, after checking the totals."""
        metadata = self._file.metadata
        stored_sizes = dict.fromkeys(names, 0)
        cell_count = 0
        for row_group in map(metadata.row_group, range(metadata.num_row_groups)):
            for chunk in map(row_group.column, range(row_group.num_columns)):
                if (name := chunk.path_in_schema.partition(".")[0]) in stored_sizes:
                    stored_sizes[name] += chunk.total_uncompressed_size
                    cell_count += chunk.num_values
        self._limits.check(self._path, sum(stored_sizes.values()), cell_count)
        return stored_sizes

    def _load_in_batches(self, name: str, stored_size: int, loaded_bytes: int) -> pa.ChunkedArray:
        """Check the limit after each batch: a few bytes can encode many copies of a long string."""
        column_type = self.schema.field(name).type
        value_type = getattr(column_type, "value_type", column_type)
        is_text = not pa.types.is_nested(column_type) and _is_text(value_type)
        if not (is_text or _is_numeric(value_type)):
            raise FileFormatError(
                f"{self._path}: column {name} has the type {column_type}, not text or numbers."
            )
        is_dictionary = pa.types.is_dictionary(column_type)
        # No value is larger than `stored_size`, so one batch cannot exceed the limit by much.
        batch_size = max(1, self._limits.max_bytes // _TEXT_MEMORY_FACTOR // max(stored_size, 1))
        chunks = []
        for batch in self._file.iter_batches(min(batch_size, _MAX_BATCH_SIZE), columns=[name]):
            chunk = batch.column(0).dictionary_decode() if is_dictionary else batch.column(0)
            chunks.append(chunk)
            loaded_bytes += chunk.nbytes
            self._limits.check(self._path, _TEXT_MEMORY_FACTOR * loaded_bytes)
        return pa.chunked_array(chunks, value_type if is_dictionary else column_type)


def _is_numeric(data_type: pa.DataType) -> bool:
    return bool(pa.types.is_primitive(data_type) or pa.types.is_decimal(data_type))


def _is_text(data_type: pa.DataType) -> bool:
    return data_type in (pa.string(), pa.large_string(), pa.string_view(), pa.null())
