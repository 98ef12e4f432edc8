"""Read times: seconds, clock times such as `1:01:30`, and columns whose name has a unit."""

import re
import unicodedata
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lls48.errors import FileFormatError
from lls48.tables.cells import Cells
from lls48.tables.header import find_similar_column
from lls48.tables.reader import TableFile
from lls48.utils.text import format_truncated_list

MAX_EXTRAPOLATION_SECONDS = 3 * 3600
"""`H:MM:00` is read as hours only up to this far beyond a column's latest unambiguous time."""

_SECONDS_PER_HOUR = 3600
_MILLISECONDS_BY_UNIT = {
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), 1),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1000),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60_000),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3_600_000),
}
_UNIT_PATTERN = rf"{'|'.join(_MILLISECONDS_BY_UNIT)}|h+:mm|(?:h+:)?m+:ss(?:\.\w+)?"
_UNIT_SUFFIX = re.compile(rf"(?:^|[_(\[/])(?:in_)?({_UNIT_PATTERN})[)\]]?$")
_TIME_WORD = re.compile(
    r"time($|stamp|[\W_])|(^|[\W_])(time.*|t|pts|elapsed|offset|secs?|seconds?|ms)($|[\W_])"
)
_TIME_CHARACTER_PATTERN = "(?i)[:\N{FULLWIDTH COLON}hms]"
_DECIMAL = r"\d+(?:[.,]\d+)?"
_CLOCK_TIME = re.compile(r"(?:0 days )?(\d+):([0-5]?\d(?=:)|[0-5]\d)(?::([0-5]\d))?([.,]\d+)?")
_DURATION = re.compile(
    rf"(?:({_DECIMAL}) ?h ?)?(?:({_DECIMAL}) ?m(?:in)? ?)?(?:({_DECIMAL}) ?s(?:ec)?)?"
    rf"(?:({_DECIMAL}) ?ms)?"
)


class _Notation(IntEnum):
    NUMBER = 0
    """Any other text. It must parse as a number in the column's unit."""
    UNAMBIGUOUS = 1
    """`H:MM:SS`, or a duration with units."""
    WHOLE_MINUTES = 2
    """`H:MM:00`, which is also how a spreadsheet stores a typed `MM:SS`."""
    TWO_FIELDS = 3
    """`MM:SS`, or `H:MM` if the column's unit says so."""


def find_time_column(
    file: TableFile, names: Sequence[str] = ("time",), *, has_alternative: bool = False
) -> str | None:
    """Find the column that has one of `names`, alone or with a unit as in `time (ms)`.

    For `time`, a column named `timestamp` with a unit, or just `seconds`, also matches.

    Args:
        file: The table to search.
        names: Accepted names, in order of preference.
        has_alternative: Whether the caller has another source of times. If so, a column with a
            similar name is not an error.

    Raises:
        FileFormatError: If several columns match, or the only candidate has a similar name.
    """
    if exact_match := next((name for name in names if name in file.columns), None):
        return exact_match
    is_generic = "time" in names
    stems = {*names, "timestamp"} if is_generic else set(names)
    matches = [
        column
        for column in file.columns
        if ((unit := _UNIT_SUFFIX.search(column)) and column[: unit.start()].strip("_") in stems)
        or (is_generic and column in ("sec", "secs", "second", "seconds"))
    ]
    if len(matches) > 1:
        raise FileFormatError(
            f"{file.path} has several time columns: {format_truncated_list(matches)}. Keep one."
        )
    if matches or has_alternative:
        return matches[0] if matches else None
    similar_column = find_similar_column(names[0], file.columns)
    if is_generic and not similar_column:
        similar_column = next(filter(_TIME_WORD.search, file.columns), None)
    if similar_column:
        raise FileFormatError(
            f"{file.path} has the column {similar_column!r} but no column {names[0]}. If it has "
            f"the times, rename it to '{names[0]} (s)' or '{names[0]} (ms)'. Otherwise remove it."
        )
    return None


def read_seconds(cells: Cells, column: str) -> NDArray[np.float64]:
    """Convert a column of times to seconds.

    A number is in the unit that ends the column's name, by default seconds. `12:40` is minutes
    and seconds unless the name ends in `hh:mm`. `1:01:30`, `1:01:30.5` and `1 min 35 s` are read as
    written. A spreadsheet turns a typed `58:45` into `58:45:00`, which is converted back.

    Returns:
        A `[row_count]` array of finite values.

    Raises:
        FileFormatError: If a cell is empty, is not a time, or is ambiguous.
    """
    array = cells.table[column]
    if pa.types.is_duration(array.type):
        nanoseconds = array.cast(pa.duration("ns")).cast(pa.int64()).cast(pa.float64(), safe=False)
        return _read_numbers(_replace_column(cells, column, nanoseconds), column) / 1e9
    unit = match[1] if (match := _UNIT_SUFFIX.search(column)) else "s"
    if _has_formatted_times(cells, column):
        return _read_formatted_times(cells, column, unit)
    numbers = _read_numbers(cells, column)
    if ":" in unit:
        cells.raise_if_any(numbers[:, None] != 0, [column], f"not of the form {unit}")
    return _convert_to_seconds(numbers, unit)


def _has_formatted_times(cells: Cells, column: str) -> bool:
    column_type = cells.table[column].type
    if pa.types.is_integer(column_type) or pa.types.is_floating(column_type):
        return False
    matches = pc.match_substring_regex(cells.get_string_array(column), _TIME_CHARACTER_PATTERN)
    return bool(pc.any(matches).as_py())


def _read_formatted_times(cells: Cells, column: str, unit: str) -> NDArray[np.float64]:
    """Read a column of clock times or durations, which may be mixed with integers."""
    strings = cells.get_string_array(column)
    encoded = strings.fill_null("").combine_chunks().dictionary_encode()
    is_hour_unit = _MILLISECONDS_BY_UNIT.get(unit) == 1000 * _SECONDS_PER_HOUR
    has_hours_first = is_hour_unit or bool(re.fullmatch("h+:mm", unit))
    unique_times = [_parse_time(text, has_hours_first) for text in encoded.dictionary.to_pylist()]
    seconds, notations = np.array(unique_times, np.float64)[encoded.indices.to_numpy()].T.copy()
    if (is_number := notations == _Notation.NUMBER).any():
        number_strings = pc.if_else(pa.array(is_number), strings, "0")
        numbers = _read_numbers(_replace_column(cells, column, number_strings), column)
        reason = "a decimal among clock times (12.40 could be 12:40 or 12.4 seconds)"
        cells.raise_if_any(numbers[:, None] % 1 != 0, [column], reason)
        seconds[is_number] = _convert_to_seconds(numbers[is_number], unit)
    if not re.match("h+:mm", unit):
        _resolve_whole_minutes(cells, column, seconds, notations, unit)
    return np.asarray(seconds)


def _convert_to_seconds(numbers: NDArray[np.float64], unit: str) -> NDArray[np.float64]:
    unit_milliseconds = _MILLISECONDS_BY_UNIT.get(unit, 1000)
    return numbers if unit_milliseconds == 1000 else numbers * unit_milliseconds / 1000


def _replace_column(cells: Cells, column: str, array: pa.ChunkedArray) -> Cells:
    index = cells.table.column_names.index(column)
    return Cells(cells.path, cells.table.set_column(index, column, array))


def _read_numbers(cells: Cells, column: str) -> NDArray[np.float64]:
    reason = "not a time, such as 95, 1:35 or 0:01:35"
    return cells.read_numbers([column], reason)[:, 0].astype(np.float64)


def _parse_time(text: str, has_hours_first: bool) -> tuple[float, _Notation]:
    """Return the seconds and the notation of `text`. The caller parses a `NUMBER` itself."""
    text = unicodedata.normalize("NFKC", text).strip().casefold()
    if clock_time := _CLOCK_TIME.fullmatch(text):
        first_field, second_field, third_field, fraction = clock_time.groups()
        whole_seconds = 60 * float(first_field) + float(second_field)
        if third_field or (has_hours_first and not fraction):
            whole_seconds = 60 * whole_seconds + float(third_field or 0)
        seconds = float(f"{whole_seconds:.0f}.{(fraction or '.0')[1:]}")
        if not third_field:
            return seconds, _Notation.TWO_FIELDS
        if third_field == "00" and not fraction:
            return seconds, _Notation.WHOLE_MINUTES
        return seconds, _Notation.UNAMBIGUOUS
    has_thousands_separator = re.search(r"[1-9]\d*,\d{3}|\.\d{3} ?ms", text)
    if text and not has_thousands_separator and (duration := _DURATION.fullmatch(text)):
        hours, minutes, seconds, milliseconds = (
            float(number.replace(",", ".")) for number in duration.groups("0")
        )
        total_seconds = _SECONDS_PER_HOUR * hours + 60 * minutes + seconds + milliseconds / 1000
        return total_seconds, _Notation.UNAMBIGUOUS
    return 0.0, _Notation.NUMBER


def _resolve_whole_minutes(
    cells: Cells,
    column: str,
    seconds: NDArray[np.float64],
    notations: NDArray[np.float64],
    unit: str,
) -> None:
    """Correct `seconds` in place wherever `H:MM:00` is a spreadsheet's rendering of `MM:SS`."""
    is_whole_minutes = notations == _Notation.WHOLE_MINUTES
    if re.match("m+:ss", unit) and (is_whole_minutes | (seconds == 0)).all():
        seconds /= 60
        return

    def get_implausible_mask(is_ambiguous: NDArray[np.bool_]) -> NDArray[np.bool_]:
        latest_seconds = seconds[~is_ambiguous].max(initial=0)
        max_seconds = latest_seconds + MAX_EXTRAPOLATION_SECONDS if latest_seconds else 0
        return np.asarray(is_ambiguous & (seconds >= _SECONDS_PER_HOUR) & (seconds > max_seconds))

    # Excel appends `:00` to a typed `MM:SS` from 24:00 on, whatever the cell's format.
    is_overflow = get_implausible_mask(is_whole_minutes) & (seconds >= 24 * _SECONDS_PER_HOUR)
    seconds[is_overflow] /= 60
    is_unresolved = is_whole_minutes & ~is_overflow & (seconds > 0)
    # If no `MM:SS` still has two fields, the column's format may have appended `:00` to all.
    if not is_overflow.any() or (notations == _Notation.TWO_FIELDS).any():
        is_unresolved = get_implausible_mask(is_unresolved)
    cells.raise_if_any(
        is_unresolved[:, None],
        [column],
        "ambiguous (a spreadsheet stores a typed 12:40 as 12:40:00)",
        "Write the times in seconds or, if all have one format, end the column's name with "
        "(mm:ss) or (h:mm:ss)",
    )
