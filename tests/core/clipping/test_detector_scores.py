from pathlib import Path

import pytest

from lls48.clipping.detector_scores import read_flagged_times
from lls48.errors import FileFormatError, InputError
from tests.support.videos import make_recording

RECORDING = make_recording(Path("monday.mp4"), duration=600)


def parse_flagged_times(directory, table_text):
    path = directory / "scores.csv"
    path.write_text(table_text)
    return read_flagged_times(path, [RECORDING])[RECORDING.path].tolist()


@pytest.mark.parametrize(
    "table_text",
    [
        "time,score\n00:01:35,0.9\n00:09:59,0.1\n",
        "Time (ms),score\n95000,0.9\n599000,0.1\n",
        "frame,timestamp,score\n2375,x,0.9\n14975,x,0.1\n",
        "video,time,score\nmonday,95,0.9\nMonday.mp4,599,0.1\n",
    ],
)
def test_flagged_times_are_returned_in_seconds(tmp_path, table_text):
    assert parse_flagged_times(tmp_path, table_text) == [95]


@pytest.mark.parametrize(
    ("columns", "values", "expected_class", "expected_values"),
    [
        ("time", range(0, 600_000, 1000), FileFormatError, r"599,000\.0.*600\.0"),
        ("frame", range(600), FileFormatError, r"24\.0.*600\.0"),
        ("time", range(10), FileFormatError, r"9\.0.*600\.0.*minutes"),
        ("timestamp", range(600), InputError, "'timestamp'"),
        ("time,video_name", ["1,monday", "2,tuesday"], FileFormatError, "'video_name'"),
    ],
)
def test_wrong_unit_or_misnamed_column_is_rejected(
    tmp_path, columns, values, expected_class, expected_values
):
    table_text = f"{columns},score\n" + "".join(f"{value},0.9\n" for value in values)
    with pytest.raises(expected_class, match=expected_values):
        parse_flagged_times(tmp_path, table_text)


def test_rows_of_unknown_videos_are_skipped_with_a_warning(tmp_path, caplog):
    assert parse_flagged_times(tmp_path, "video,time,score\nmonday,599,1\nmondya,9,1\n") == [599]
    (warning,) = caplog.messages
    assert "mondya" in warning


def test_scores_that_end_early_are_used_with_a_warning(tmp_path, caplog):
    assert parse_flagged_times(tmp_path, "time,score\n5,1\n") == [5]
    (warning,) = caplog.messages
    assert "5.0" in warning
    assert "600.0" in warning
