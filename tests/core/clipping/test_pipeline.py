import json
import shutil

import pytest

from lls48.clipping.pipeline import cut_clips
from lls48.clipping.pseudonyms import DuplicateRecordingError
from lls48.errors import ConfigurationError, FileFormatError, InputError
from tests.support.crash import run_cli_until_crash
from tests.support.videos import (
    H264_OPTIONS,
    needs_ffmpeg,
    read_frame_indices,
    write_filtered_video,
    write_video,
)

pytestmark = needs_ffmpeg

SHORT_CLIP_OPTIONS = ["--every", 9, "--length", 3]


@pytest.mark.parametrize("clip_seconds", [0, 91])
def test_clip_length_outside_its_range_is_rejected(tmp_path, clip_seconds):
    with pytest.raises(ConfigurationError, match=rf"\b{clip_seconds}\b") as raised:
        cut_clips(["in.mp4"], tmp_path / "out", clip_seconds=clip_seconds)
    assert "--length" in raised.value.hint


@pytest.mark.slow
def test_joined_files_form_one_case_in_natural_order(cli, tmp_path):
    first_path = write_video(tmp_path / "in/2.mp4", 238, "25", *H264_OPTIONS)
    write_video(tmp_path / "in/10.mp4", 300, "25", *H264_OPTIONS)
    root = tmp_path / "out"
    cli("clips", tmp_path / "in", "--join", "--out", root, *SHORT_CLIP_OPTIONS)
    assert read_frame_indices(root) == [0, 25, 50, 225, 12, 37, 212, 237, 262]

    (error,) = cut_clips([first_path], root, interval_seconds=9, clip_seconds=3).errors
    assert isinstance(error, DuplicateRecordingError)
    assert "VID01" in str(error)


@pytest.mark.slow
def test_unusable_files_are_reported_and_the_others_are_finished(tmp_path):
    valid_path = write_video(tmp_path / "valid.mp4", 130, "25", *H264_OPTIONS)
    (tmp_path / "no-index.mp4").write_bytes(valid_path.read_bytes()[:3000])
    options = [*H264_OPTIONS, "-movflags", "faststart"]
    content = write_video(tmp_path / "truncated.mp4", 1000, "25", *options).read_bytes()
    (tmp_path / "truncated.mp4").write_bytes(content[: 3 * len(content) // 4])
    write_video(tmp_path / "short.mp4", 50, "25", *H264_OPTIONS)
    write_filtered_video(tmp_path / "audio.mp4", "sine=d=1")
    expected_classes = {
        "truncated.mp4": FileFormatError,
        "no-index.mp4": FileFormatError,
        "short.mp4": InputError,
        "audio.mp4": FileFormatError,
    }
    paths = [*(tmp_path / name for name in expected_classes), valid_path]
    result = cut_clips(paths, tmp_path / "out", should_write_playable=False)
    for error, (name, expected_class) in zip(result.errors, expected_classes.items(), strict=True):
        assert type(error) is expected_class
        assert name in str(error)
    assert read_frame_indices(tmp_path / "out") == [0, 25, 50, 75, 100]


@pytest.mark.slow
def test_command_fails_with_one_line_for_each_skipped_file(cli, tmp_path):
    video_path = write_video(tmp_path / "in.mp4", 2, "2")
    missing_paths = [tmp_path / "monday.mp4", tmp_path / "tuesday.mp4"]
    options = ["--out", tmp_path / "out", "--length", 1, "--frames-only"]
    outcome = cli("clips", *missing_paths, video_path, *options, ok=False)
    for line, path in zip(outcome.error.strip().splitlines(), missing_paths, strict=True):
        assert path.name in line
    assert read_frame_indices(tmp_path / "out") == [0]


@pytest.mark.slow
def test_dataset_has_no_file_name_metadata_or_audio_of_the_recordings(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    private_options = ["-f", "lavfi", "-i", "sine", "-shortest", "-metadata", "title=Mrs Secret"]
    # The names also have characters that ffmpeg could parse as a protocol, pattern or option.
    names = ["간 절제 Secret.mp4", "Secret:1 50%d.mkv", "-Secret case.mov"]
    for index, name in enumerate(names):
        write_video(tmp_path / name, 55 + index, "25", *private_options, *H264_OPTIONS)
    cli("clips", "--out", "out", "--length", 2, "--", *names)

    assert read_frame_indices("out") == [0, 25] * len(names)
    cli("verify", "--data", "out")
    for path in (tmp_path / "out").rglob("*"):
        content = path.read_bytes() if path.is_file() else b""
        assert "Secret" not in path.name
        assert b"Secret" not in content
        assert b"soun" not in content  # The handler type of an MP4 audio track.
    key = json.loads((tmp_path / "out.key.json").read_text("utf-8"))
    assert key["procedures"]["VID01"]["files"] == [str(tmp_path / names[0])]


@pytest.mark.slow
def test_killed_run_resumes_after_the_video_has_moved(cli, tmp_path):
    def read_checksums(root):
        files = json.loads((root / "checksums.json").read_text())["files"]
        # The card has the dataset's random name.
        return [file for file in files if file["path"] != "dataset.json"]

    video_path = write_video(tmp_path / "in.mp4", 110, "5", *H264_OPTIONS)
    cli("clips", video_path, "--out", tmp_path / "uninterrupted", *SHORT_CLIP_OPTIONS)
    root = tmp_path / "out"
    options = ["--out", root, *SHORT_CLIP_OPTIONS]
    run_cli_until_crash(3, "clips", video_path, *options, path_substring="/.clips/VID")
    mtime_by_manifest = {path: path.stat().st_mtime_ns for path in root.glob(".clips/*/*.json")}
    assert mtime_by_manifest

    cli("clips", shutil.move(video_path, tmp_path / "moved.mp4"), *options)
    assert {path: path.stat().st_mtime_ns for path in mtime_by_manifest} == mtime_by_manifest
    assert read_checksums(root) == read_checksums(tmp_path / "uninterrupted")
    cli("verify", "--data", root)
