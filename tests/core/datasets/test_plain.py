"""The reader of the plain layout."""

import json

import pytest

import lls48
from lls48.errors import FileFormatError, InputError
from tests.support.dataset_files import PLAIN_CARD, PLAIN_HEADER, PLAIN_ROWS, create_plain_dataset
from tests.support.files import CSV_VARIANT_WRITERS, read_rows
from tests.support.workbooks import write_workbook


def create_dataset_with_column(directory, column, values):
    rows = [[f"{index}.png", "a", "", "", value] for index, value in enumerate(values)]
    return create_plain_dataset(directory, [["image", "case", "phase", "step", column], *rows])


def test_reader_parses_class_names_and_missing_labels(tmp_path):
    dataset = create_plain_dataset(tmp_path)
    assert dataset.frame_ids == ["a/9", "a/10", "b/1"]
    assert dataset.labels("phase").tolist() == [[0, 0], [1, 1], [-1, -1]]
    assert dataset.labels("step").tolist() == [0, 1, -1]


@pytest.mark.parametrize("variant", CSV_VARIANT_WRITERS)
def test_reader_accepts_csv_variant(dataset, tmp_path, variant):
    lls48.write_dataset(dataset, tmp_path / "plain", images=False)
    path = tmp_path / "plain/frames.csv"
    CSV_VARIANT_WRITERS[variant](path, read_rows(path))
    copy = lls48.open_dataset(path.parent)
    assert copy.compute_label_checksum() == dataset.compute_label_checksum()


@pytest.mark.parametrize(
    ("row", "offending_value"),
    [
        pytest.param(["../secret.png", "b", "right", "", ""], r"\.\./secret", id="parent path"),
        pytest.param(["C:\\secret.png", "b", "right", "", ""], "C:", id="absolute path"),
        pytest.param(["b/2.png", "b", "right", "", "Shut"], "'Shut'", id="unknown class"),
        pytest.param(["#2.png", "b", "right", ""], r"\b4\b.*\b5\b", id="short row"),
        pytest.param(["b/2.png", "", "right", "", ""], r"case.*b/2\.png", id="empty case"),
        pytest.param(["b/2.png", "a", "right", "", ""], r"\bright\b", id="video in two cases"),
        pytest.param(["B/1.png", "b", "right", "", ""], "b/1", id="duplicate frame"),
    ],
)
def test_invalid_row_is_reported(tmp_path, row, offending_value):
    with pytest.raises(InputError, match=rf"frames\.csv.*{offending_value}"):
        create_plain_dataset(tmp_path, [*PLAIN_ROWS, row])


@pytest.mark.parametrize(
    ("overrides", "offending_key"),
    [
        ({"splits": {"leaky": {"train": ["a"], "test": ["A"]}}}, r"splits\.leaky"),
        ({"format_version": 2}, r"\b2\b"),
        ({"vocabulary": {"step": {"classes": ["x", "X"]}}}, r"vocabulary\.step"),
        ({"vocabulary": {"step": {"classes": ["1", "2"]}}}, r"vocabulary\.step"),
    ],
)
def test_invalid_card_is_reported(tmp_path, overrides, offending_key):
    with pytest.raises(InputError, match=rf"dataset\.json.*{offending_key}"):
        create_plain_dataset(tmp_path, card=PLAIN_CARD | overrides)


def test_card_in_a_legacy_code_page_is_rejected(tmp_path):
    create_plain_dataset(tmp_path)
    text = json.dumps(PLAIN_CARD, indent=1).replace('"a"', '"수술"')
    (tmp_path / "dataset.json").write_text(text, "cp949")
    with pytest.raises(InputError, match=r"dataset\.json.*UTF-8"):
        lls48.open_dataset(tmp_path)


@pytest.mark.parametrize(
    ("column", "values"),
    [("Time (s)", ["90", "0"]), ("time_ms", ["90000", "0"]), ("time", ["01:30", "0:00"])],
)
def test_time_column_orders_frames(tmp_path, column, values):
    dataset = create_dataset_with_column(tmp_path, column, values)
    assert dataset.frame_ids == ["1", "0"]
    assert dataset.get_column("time") == [0, 90]


@pytest.mark.parametrize(
    ("times", "offending_value"),
    [
        pytest.param(["0", "1", "0", "1"], r"\b0\b.*\b2\b", id="duplicate times"),
        pytest.param(["0", "2", "1", "3"], "clip0", id="overlapping segments"),
        pytest.param(["998", "999", "1,000", "1,001"], "time", id="thousands separator"),
    ],
)
def test_times_that_would_reorder_frames_are_rejected(tmp_path, times, offending_value):
    header = ["image", "case", "segment", "time", "phase", "step"]
    rows = [[f"{row}.png", "a", f"clip{row // 2}", time, "", ""] for row, time in enumerate(times)]
    with pytest.raises(InputError, match=rf"frames\.csv.*{offending_value}"):
        create_plain_dataset(tmp_path, [header, *rows])


@pytest.mark.parametrize("column", ["timestamp", "tiem", "video_id", "segments", "clip", "frame"])
def test_misnamed_column_is_not_replaced_by_its_default(tmp_path, column):
    with pytest.raises(InputError, match=rf"frames\.csv.*{column}"):
        create_dataset_with_column(tmp_path, column, ["25", "0"])


@pytest.mark.parametrize("column", ["remark", "video_quality", "frame"])
def test_unrelated_or_consistent_column_is_ignored(tmp_path, column):
    assert create_dataset_with_column(tmp_path, column, ["0", "25"]).frame_ids == ["0", "1"]


def test_misnamed_case_column_does_not_split_an_operation_by_video(tmp_path):
    header = ["image", "patient_id", "video", "phase", "step"]
    row = ["1.png", "p", "a", "", ""]
    with pytest.raises(FileFormatError, match="'patient_id'"):
        create_plain_dataset(tmp_path, [header, row])
    assert create_plain_dataset(tmp_path, [[*header, "case"], [*row, ""]]).cases == ["a"]


def test_empty_identifier_columns_get_their_defaults(tmp_path):
    header = ["image", "frame_id", "case", "video", "segment", "time", "phase", "step"]
    dataset = create_plain_dataset(tmp_path, [header, ["x/1.png", "", "a", "", "", "", "", ""]])
    (frame,) = dataset.frames()
    assert (frame.frame_id, frame.video, frame.segment, frame.time) == ("x/1", "a", "a", 0)


def test_case_that_lost_its_leading_zeros_is_rejected(tmp_path):
    card = PLAIN_CARD | {"splits": {"fixed": {"train": ["007"], "test": [8]}}}
    with pytest.raises(FileFormatError, match=r"'7'.*'007'"):
        create_plain_dataset(tmp_path, [PLAIN_HEADER, ["1.png", "7", "v", "", ""]], card)


def test_frame_table_and_class_names_are_read_from_workbooks(tmp_path):
    (tmp_path / "dataset.json").write_text(json.dumps(PLAIN_CARD))
    rows = [["image", "case", "phase", "step"], ["수술/1.png", 7, 1, -1], ["수술/2.png", 7, "", 0]]
    write_workbook(tmp_path / "frames.xlsx", rows)
    write_workbook(tmp_path / "names.xlsx", [["Level", "Number", "Name"], ["Steps", 1, "절제"]])
    dataset = lls48.open_dataset(tmp_path)
    assert dataset.get_column("image") == ["수술/1.png", "수술/2.png"]
    assert dataset.cases == ["7"]
    assert dataset.get_column("phase") == [[1], None]
    assert dataset.get_column("step") == [None, 0]
    assert dataset.vocabulary.names("step") == ("Open", "절제")


def test_csv_takes_precedence_over_a_workbook_with_a_warning(cli, tmp_path):
    create_plain_dataset(tmp_path)
    write_workbook(tmp_path / "frames.xlsx", PLAIN_ROWS[:2])
    outcome = cli("info", "--data", tmp_path, "--json")
    assert outcome.json()["frames"] == 3
    assert "frames.xlsx" in outcome.error
