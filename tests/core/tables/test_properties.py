"""Seeded properties of the table reader and of the readers built on it."""

import csv
import io
import json
import random
import re
from pathlib import Path

import pyarrow as pa
import pytest

import lls48
from lls48.clipping.detector_scores import read_flagged_times
from lls48.datasets.plain import read_privacy_flags
from lls48.tables import open_table, write_table
from lls48_annotation_app.exchange.import_vocabulary import read_vocabulary
from tests.support.videos import make_recording
from tests.support.workbooks import write_workbook

FRAGMENTS = [*",;|\t\n\r\"'=+-@# ", "\r\n", ', "', "a", "007", "1,5", "NA", "id", "é", "절제", "🙂"]
CLASS_COUNT = 8


def generate_text(rng):
    return "".join(rng.choices(FRAGMENTS, k=rng.randint(0, 5)))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_written_table_is_read_back_with_the_same_rows(tmp_path, suffix):
    path = tmp_path / f"table.{suffix}"
    for seed in range(30):
        rng = random.Random(seed)
        row_indices = range(rng.randint(1, 8))
        texts = {"id": [generate_text(rng) for _ in row_indices]}
        texts |= {
            f"c{index}": [generate_text(rng) for _ in row_indices] for index in range(seed % 3)
        }
        numbers = [rng.uniform(-1, 1) * 10 ** rng.randint(-20, 20) for _ in row_indices]
        text_type = rng.choice([pa.string(), pa.large_string()])
        columns = {name: pa.array(values, text_type) for name, values in texts.items()}
        write_table(path, pa.table(columns | {"number": numbers}))

        cells = open_table(path, ["id"]).read([*texts, "number"])
        assert cells.table.select(list(texts)).to_pydict() == texts, seed
        assert cells.read_numbers(["number"])[:, 0].tolist() == numbers, seed


def test_table_saved_by_another_program_is_read_with_the_same_rows(tmp_path):
    for seed in range(40):
        rng = random.Random(seed)
        rows = [[f"r{index}", f"x{generate_text(rng)}x"] for index in range(rng.randint(1, 8))]
        if seed % 4 == 0:
            write_workbook(tmp_path / "table", [["id", "name"], *rows])
        else:
            text = io.StringIO()
            writer = csv.writer(text, delimiter=rng.choice(",;\t|"), quoting=csv.QUOTE_ALL)
            writer.writerows([["id", "name"], *rows])
            (tmp_path / "table").write_bytes(
                text.getvalue().encode(rng.choice(["utf-8", "utf-16"]))
            )
        cells = open_table(tmp_path / "table", ["id"]).read(["id", "name"])
        assert [list(row.values()) for row in cells.table.to_pylist()] == rows, seed


def count_frames(path):
    return len(lls48.open_dataset(path.parent))


def count_names(path):
    """Count named classes, and rows whose empty name leaves the class unnamed."""
    (path.parent / "frames.csv").write_text("frame_id,case,step\na,a,0\n")
    unnamed_count = len(re.findall(r"step\W+\d\W*,( ?\"\")?,", path.read_text()))
    return unnamed_count + sum(map(bool, lls48.open_dataset(path.parent).vocabulary.step.classes))


def count_vocabulary_classes(path):
    return len(read_vocabulary(path).names("step"))


def count_privacy_flags(path):
    return len(read_privacy_flags(path.parent))


def count_scores(path):
    recording = make_recording(Path("a"), duration=8)
    return len(read_flagged_times(path, [recording])[Path("a")])


READER_CASES = {
    "frames.csv": ("frame_id,case,step", "f{0},a,{0}", count_frames),
    "names.csv": ("level,number,name", "step,{0},n{0}", count_names),
    "vocabulary.csv": ("level,name", "step,n{0}", count_vocabulary_classes),
    "scores.csv": ("time,score", "{0},0.9", count_scores),
    "flags.csv": ("segment,reason", "s{0},blank", count_privacy_flags),
}


def corrupt_rows(rng, rows):
    """Insert stray quotes, clear cells or move the header, preserving the number of rows."""
    for _ in range(rng.randint(1, 3)):
        row = rng.choice(rows[1:])
        index = rng.choice([-1, rng.randrange(len(row))])
        cell = row[index]
        row[index] = rng.choice([f'"{cell}', f'{cell}"', f' "{cell}', '"', f'"{cell}"', ""])
    if rng.random() < 0.1:
        rng.choice(rows[1:])[:] = [""] * (len(rows[0]) - 1) + ["note"]
    if rng.random() < 0.1:
        rows.insert(rng.randint(1, 4), rows.pop(0))


@pytest.mark.parametrize("file_name", READER_CASES)
def test_reader_returns_every_row_or_reports_the_difference(tmp_path, caplog, file_name):
    header, template, count_rows = READER_CASES[file_name]
    card = {"name": "Test", "vocabulary": {"step": {"classes": [None] * CLASS_COUNT}}}
    (tmp_path / "dataset.json").write_text(json.dumps(card))
    complete_count = 0
    for seed in range(60):
        rng = random.Random(seed)
        rows = [f"{header},remark".split(",")]
        rows += [f"{template.format(index)},ok".split(",") for index in range(CLASS_COUNT)]
        corrupt_rows(rng, rows)
        (tmp_path / file_name).write_text(
            rng.choice(["\n", "\r\n", "\r"]).join(map(",".join, rows))
        )
        caplog.clear()
        try:
            row_count = count_rows(tmp_path / file_name)
        except lls48.InputError:
            continue
        is_reported = any(record.name.startswith("lls48.tables") for record in caplog.records)
        assert row_count == CLASS_COUNT or is_reported, (seed, rows)
        complete_count += row_count == CLASS_COUNT
    assert complete_count >= 6
