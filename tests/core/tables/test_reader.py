"""The table reader's rules for quotes, titles, encodings, limits and workbooks."""

import gzip
import tracemalloc
import zipfile

import pyarrow as pa
import pytest

from lls48.errors import FileFormatError, LimitExceededError
from lls48.tables import delimited, open_numeric_table, open_table, write_table
from lls48.tables.limits import TableLimits
from tests.support.workbooks import write_workbook


def read_columns(path, columns=("id", "name"), **options):
    cells = open_table(path, ["id"], **options).read(columns)
    return [cells.read_strings(column) for column in columns]


@pytest.fixture
def read_csv(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return read_columns(tmp_path / "table.csv")

    return read


@pytest.mark.parametrize(
    ("rows", "line_number"),
    [
        ('1,a,"5 mm port\n2,b,\n3,c,\n', 2),
        ('1,a,\r\n2,b,\r\n3,c,"cut', 4),
        ('1,a,"5 mm\n2,b,"10 mm\n3,c,\n', 2),
        ('1,a,x\r2,b,"\r3,c,"\r', 3),
        ('1,a,"port\n2,b,\n3,c,size 5"\n', 2),
        ('1,"Pringle" manoeuvre,\n', 2),
        ('1,a, "port\n2,b,\n', 2),
    ],
)
def test_stray_quote_is_rejected_with_its_line(read_csv, rows, line_number):
    with pytest.raises(FileFormatError, match=f"line {line_number}:"):
        read_csv(f"id,name,remark\n{rows}")


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ('5" port', '5" port'),
        ('"5"" port"', '5" port'),
        (' "a, ""b""" ', 'a, "b"'),
        ('"first\nsecond, third"', "first\nsecond, third"),
    ],
)
def test_valid_quotes_are_read(read_csv, cell, expected):
    text = f'A "title\nid,"remark\n(free text)",name\n1,,{cell}\n2,,b\n'
    assert read_csv(text) == [["1", "2"], [expected, "b"]]


def test_ragged_row_is_rejected_with_its_line(read_csv):
    with pytest.raises(FileFormatError, match="line 4:"):
        read_csv("id,name\n12,a\n\n2\n")


def test_100_title_lines_are_skipped_and_101_are_rejected(read_csv, tmp_path):
    assert read_csv("Title\n" * 100 + "id,name\n1,a\n") == [["1"], ["a"]]
    rows = [["Title"]] * 100 + [["id", "name"], [1, "a"]]
    assert read_columns(write_workbook(tmp_path / "a.xlsx", rows)) == [["1"], ["a"]]
    with pytest.raises(FileFormatError, match=r"\b100\b"):
        read_csv("Title\n" * 101 + "id,name\n1,a\n")


def test_data_row_above_the_header_is_rejected(read_csv):
    assert read_csv("Exported,2024\nid,name\n2,b\n") == [["2"], ["b"]]
    with pytest.raises(FileFormatError, match="line 1:"):
        read_csv("1,a\nid,name\n2,b\n")


def test_row_with_values_only_in_other_columns_is_reported(read_csv, caplog):
    assert read_csv("id,name,remark\n1,a,\n,,\n,,see above\n") == [["1"], ["a"]]
    assert " 1 row " in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_unicode_encodings_are_read(read_csv, encoding):
    assert read_csv("id,name\n1,Accès 절제\n", encoding) == [["1"], ["Accès 절제"]]


# The cp949 bytes of 치 are also the UTF-8 bytes of ġ.
@pytest.mark.parametrize(("name", "encoding"), [("Accès", "cp1252"), ("치", "cp949")])
def test_legacy_code_page_is_rejected_only_in_columns_that_are_read(read_csv, name, encoding):
    assert read_csv("id,name,remark\n1,a,§\n", encoding) == [["1"], ["a"]]
    with pytest.raises(FileFormatError, match=r"line 3:.*UTF-8"):
        read_csv(f"id,name,remark\n1,a,§\n2,{name},\n", encoding)


def test_oversized_gzip_is_rejected_without_holding_it_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_MAX_BUFFERED_BYTES", 2**20)
    path = tmp_path / "table.csv.gz"
    compressed_megabyte = gzip.compress((b"1," + b"a" * 997 + b"\n") * 1000)
    path.write_bytes(gzip.compress(b"id,name\n") + compressed_megabyte * 100)
    tracemalloc.start()
    try:
        with pytest.raises(LimitExceededError, match="90,000,000"):
            read_columns(path, limits=TableLimits(max_bytes=90_000_000))
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()
    path.write_bytes(gzip.compress(b"id,name\n") + compressed_megabyte * 5)
    assert read_columns(path, ["id"]) == [["1"] * 5000]


def test_parquet_that_repeats_a_long_string_is_rejected_at_the_byte_limit(tmp_path):
    path = tmp_path / "table.parquet"
    write_table(path, pa.table({"id": range(1000), "name": ["a" * 1000] * 1000}))
    assert read_columns(path, ["name"]) == [["a" * 1000] * 1000]
    with pytest.raises(LimitExceededError, match="500,000"):
        read_columns(path, limits=TableLimits(max_bytes=500_000))


def test_parquet_column_of_structs_is_rejected(tmp_path):
    path = tmp_path / "table.parquet"
    write_table(path, pa.table({"id": [1], "name": [{"first": "a"}]}))
    with pytest.raises(FileFormatError, match="struct<first"):
        read_columns(path)


def test_workbook_cells_are_read_as_displayed(tmp_path):
    def edit(workbook, sheet):
        sheet.merge_range("B2:B3", "merged")
        sheet.write_formula("B4", "=1/0", None, "#DIV/0!")
        sheet.write_formula("B5", "=1+1", None, 2)
        workbook.add_worksheet("Notes").write("A1", "Labelled in May")

    path = write_workbook(tmp_path / "upload", [["ID", "Name"], [7], ["007"], [0.1], [True]], edit)
    assert read_columns(path) == [["7", "007", "0.1", "True"], ["merged", "merged", "#DIV/0!", "2"]]


def test_numeric_table_is_read_from_a_workbook(tmp_path):
    file = open_numeric_table(write_workbook(tmp_path / "a.xlsx", [[0, 0, 1], [1, 1, 0]]))
    assert file.read(file.columns).read_numbers(file.columns).tolist() == [[0, 0, 1], [1, 1, 0]]


@pytest.mark.parametrize(
    ("edit", "error_class", "offending_value"),
    [
        (
            lambda workbook, _: workbook.add_worksheet("More").write("A1", "id"),
            FileFormatError,
            "Sheet1, More",
        ),
        (lambda _, sheet: sheet.write_formula("B2", "=1+1", None, ""), FileFormatError, "row 2:"),
        (lambda _, sheet: sheet.write("XFD10000", 1), LimitExceededError, "100,000,000"),
    ],
)
def test_workbook_that_would_be_misread_is_rejected(tmp_path, edit, error_class, offending_value):
    with pytest.raises(error_class, match=offending_value):
        read_columns(write_workbook(tmp_path / "a.xlsx", [["id", "name"], [1, "a"]], edit))


def test_truncated_workbook_is_rejected(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", [["id", "name"], [1, "a"]])
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(FileFormatError, match=path.name):
        read_columns(path)


def test_zip_archive_that_is_not_a_workbook_is_rejected(tmp_path):
    path = tmp_path / "archive.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.csv", "id,name\n1,a\n")
    with pytest.raises(FileFormatError, match=path.name):
        read_columns(path)
