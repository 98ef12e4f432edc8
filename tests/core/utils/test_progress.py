import logging

import pytest

from lls48.utils.progress import track_progress


@pytest.mark.parametrize(
    ("level", "is_visible", "expected_count"),
    [(logging.NOTSET, True, 1), (logging.INFO, False, 0), (logging.WARNING, True, 0)],
)
def test_progress_is_printed_unless_hidden_or_silenced(
    caplog, capsys, monkeypatch, level, is_visible, expected_count
):
    monkeypatch.setenv("TTY_COMPATIBLE", "0")
    monkeypatch.setattr("lls48.utils.progress.LOG_INTERVAL_SECONDS", -1)
    caplog.set_level(level, "lls48")
    with track_progress("Job", 4, completed=1, is_visible=is_visible) as advance_progress:
        advance_progress(1)
    assert capsys.readouterr().err.count("Job: 50%") == expected_count
