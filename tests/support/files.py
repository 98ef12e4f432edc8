"""Compare directories, and rewrite CSV files in the variants that users' programs produce."""

import csv
import hashlib
import io
import re
from functools import partial


def hash_directory(directory):
    """Return the SHA-256 of each file except locks, by relative path."""
    return {
        path.relative_to(directory).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in sorted(directory.rglob("*"))
        if path.is_file() and path.name != ".lock"
    }


def read_rows(path):
    return list(csv.reader(io.StringIO(path.read_text("utf-8-sig"))))


def write_rows(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)


def _write_mapped_cells(path, rows, *, transform, **dialect):
    write_rows(path, [[transform(cell) for cell in row] for row in rows], **dialect)


def _use_decimal_comma(cell):
    return cell.replace(".", ",") if re.fullmatch(r"[-\d.e]+", cell) else cell


def _write_with_empty_rows(path, rows):
    write_rows(path, [*rows[:3], [], [""] * len(rows[0]), ["  "], *rows[3:], []])


CSV_VARIANT_WRITERS = {
    "semicolons and decimal commas": partial(
        _write_mapped_cells, transform=_use_decimal_comma, delimiter=";"
    ),
    "quoted decimal commas": partial(_write_mapped_cells, transform=_use_decimal_comma),
    "byte-order mark": partial(write_rows, encoding="utf-8-sig"),
    "Excel's Unicode text": partial(write_rows, encoding="utf-16", delimiter="\t"),
    "upper case": partial(_write_mapped_cells, transform=str.upper),
    "lower case": partial(_write_mapped_cells, transform=str.lower),
    "empty rows": _write_with_empty_rows,
    "title": lambda path, rows: write_rows(path, [["Zürich, May; final"], [], *rows], "cp1252"),
    "padded cells": partial(_write_mapped_cells, transform=" {} ".format),
    "reversed rows": lambda path, rows: write_rows(path, [rows[0], *reversed(rows[1:])]),
    "trailing separator": lambda path, rows: write_rows(path, [[*row, ""] for row in rows]),
    "old Mac line ends": partial(write_rows, lineterminator="\r"),
}
"""Each is called with a path and rows, the header first."""
