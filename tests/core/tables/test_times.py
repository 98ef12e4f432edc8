"""Times as users type them, and as spreadsheets store them."""

import re
from datetime import time, timedelta

import pyarrow as pa
import pytest

from lls48.errors import FileFormatError
from lls48.tables import find_time_column, open_table, read_seconds, write_table
from tests.support.files import write_rows
from tests.support.workbooks import write_workbook


def read_times(path):
    file = open_table(path, ["id"])
    column = find_time_column(file)
    return read_seconds(file.read(["id", column]), column).tolist()


def read_csv_times(directory, name, texts):
    write_rows(directory / "a.csv", [["id", name], *enumerate(texts)])
    return read_times(directory / "a.csv")


@pytest.mark.parametrize(
    ("name", "texts", "expected"),
    [
        ("time", ["0", "12:40", "75:00", "1:01:30", "1:27:00"], [0, 760, 4500, 3690, 5220]),
        ("time", ["00:00:01.04", "0:01,5", "0 days 00:01:35"], [1.04, 1.5, 95]),
        ("time", ["5 s", "1m35s", "1 h 2 min", "1500 ms"], [5, 95, 3720, 1.5]),
        ("time", ["04:10", "58:45:00", "1:01:00"], [250, 3525, 3660]),
        ("time", ["0:01:00", "0:02:00"], [60, 120]),
        ("time", ["23:59:59", "24:00:00"], [86399, 86400]),
        ("time", ["0", "1.001", "2.002"], [0, 1.001, 2.002]),
        ("Time (mm:ss)", ["0:05:00", "12:40:00"], [5, 760]),
        ("Time (h:mm:ss)", ["0:05:00", "12:40:00"], [300, 45600]),
        ("time [hh:mm]", ["1:30"], [5400]),
        ("timestamp_ms", ["40", "1500"], [0.04, 1.5]),
        ("Time in minutes", ["1,5"], [90]),
        ("seconds", ["2"], [2]),
    ],
)
def test_typed_times_are_converted_to_seconds(tmp_path, name, texts, expected):
    assert read_csv_times(tmp_path, name, texts) == expected


@pytest.mark.parametrize(
    ("name", "texts", "offending_value"),
    [
        ("time", ["0:05:00", "1:35:00"], "'1:35:00'"),
        ("time", ["12:40:00", "1:01:30"], "'12:40:00'"),
        ("time", ["3:32:00", "58:45:00"], "'3:32:00'"),
        ("time", ["12:39", "12.40"], "'12.40'"),
        ("time", ["998", "999", "1.000"], "'1.000'"),
        ("time", ["1:75"], "'1:75'"),
        ("time", ["12:40:10 PM"], "'12:40:10 PM'"),
        ("time", ["0:01", ""], "column time of 1"),
        ("time (mm:ss)", ["12.40"], "'12.40'"),
        ("time (frames)", ["25"], "time_(frames)"),
    ],
)
def test_ambiguous_or_invalid_times_are_rejected(tmp_path, name, texts, offending_value):
    with pytest.raises(FileFormatError, match=re.escape(offending_value)):
        read_csv_times(tmp_path, name, texts)


def test_times_typed_into_excel_are_read_as_typed(tmp_path):
    # The fraction of a day and the format that Excel stores for each typed text.
    stored_cells = {
        "0:00": (0, "h:mm"),
        "12:40": ((12 * 60 + 40) / 1440, 20),
        "25:30": ((25 * 60 + 30) / 1440, "hh:mm"),
        "58:45": ((58 * 60 + 45) / 1440, "[h]:mm:ss"),
        "1:01:30": (3690 / 86400, "h:mm:ss"),
        "1:27:00": (5220 / 86400, "h:mm:ss"),
        "1:35.5": (95.5 / 86400, "mm:ss.0"),
    }
    path = write_workbook(tmp_path / "a.xlsx", [["id", "time"], *stored_cells.items()])
    assert read_times(path) == [0, 760, 1530, 3525, 3690, 5220, 95.5]


@pytest.mark.parametrize("value", [timedelta(seconds=95.5), time(0, 1, 35, 500_000)])
def test_parquet_time_types_are_converted_to_seconds(tmp_path, value):
    write_table(tmp_path / "a.parquet", pa.table({"id": [1], "time": [value]}))
    assert read_times(tmp_path / "a.parquet") == [95.5]
