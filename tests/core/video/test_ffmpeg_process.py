import os
from pathlib import Path

import pytest

from lls48.clipping.pipeline import cut_clips
from lls48.errors import FileFormatError, MissingDependencyError, StorageError
from lls48.video.ffmpeg_process import diagnose_failure


def test_missing_ffmpeg_is_reported_with_an_install_command(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MissingDependencyError, match="apt install ffmpeg"):
        cut_clips(["in.mp4"], tmp_path / "out")


@pytest.mark.skipif(os.name != "posix", reason="The ffmpeg stub is a shell script")
@pytest.mark.parametrize(
    ("version", "expected_value"), [("4.4.2-0ubuntu0.22.04.1", r"4\.4"), ("7.1", "libx264")]
)
def test_old_version_or_missing_encoder_is_named(tmp_path, monkeypatch, version, expected_value):
    for name in ("ffmpeg", "ffprobe"):
        (tmp_path / name).write_text(f"#!/bin/sh\necho 'ffmpeg version {version} Copyright'\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(MissingDependencyError, match=expected_value):
        cut_clips(["in.mp4"], tmp_path / "out")


@pytest.mark.parametrize(
    ("log", "expected_class"),
    [
        (b"Unknown encoder 'libx264'", MissingDependencyError),
        (b"av_interleaved_write_frame(): No space left on device", StorageError),
        (b"Error while decoding stream #0:0", FileFormatError),
        (b"moov atom not found", FileFormatError),
    ],
)
def test_failure_log_determines_the_error_class(log, expected_class):
    error = diagnose_failure(Path("monday.mp4"), log)
    assert type(error) is expected_class
    assert "monday.mp4" in str(error)
