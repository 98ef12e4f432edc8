import pytest

import lls48
from lls48.clipping.pipeline import cut_clips
from lls48.clipping.pseudonyms import DuplicateRecordingError
from tests.support.videos import H264_OPTIONS, needs_ffmpeg, run_ffmpeg, write_filtered_video

pytestmark = [needs_ffmpeg, pytest.mark.slow]


def write_textured_video(path, seed, frame_rate, seconds):
    graph = f"life=size=32x24:rate={frame_rate}:seed={seed}:ratio=0.4,scale=192:144,format=yuv420p"
    return write_filtered_video(path, graph, "-t", seconds, *H264_OPTIONS)


def assert_only_duplicate(result, duplicate_path):
    (error,) = result.errors
    assert isinstance(error, DuplicateRecordingError)
    assert str(error).startswith(str(duplicate_path))


@pytest.mark.parametrize(
    ("copy_options", "is_added_later"),
    [(["-c", "copy"], False), (["-vf", "scale=120:100", "-crf", "28"], True)],
    ids=["remuxed-in-same-run", "reencoded-in-later-run"],
)
def test_copy_in_another_format_is_skipped(tmp_path, copy_options, is_added_later):
    paths = [
        write_textured_video(tmp_path / f"{seed}.mp4", seed, frame_rate=1, seconds=6)
        for seed in range(2)
    ]
    copy_path = tmp_path / "copy.mkv"
    run_ffmpeg("-i", paths[0], *copy_options, copy_path)
    root = tmp_path / "out"
    if is_added_later:
        assert not cut_clips(paths, root, should_write_playable=False).errors
        paths = []
    result = cut_clips([*paths, copy_path], root, should_write_playable=False)
    assert_only_duplicate(result, copy_path)
    assert lls48.open_dataset(root).cases == ["VID01", "VID02"]
    assert not (root / "images/VID03").exists()


def test_copy_trimmed_between_sampled_frames_is_skipped(tmp_path):
    original_path = write_textured_video(tmp_path / "original.mp4", 0, frame_rate=4, seconds=30)
    copy_path = tmp_path / "copy.mp4"
    run_ffmpeg("-ss", 5.5, "-i", original_path, *H264_OPTIONS, copy_path)
    result = cut_clips(
        [original_path, copy_path],
        tmp_path / "out",
        interval_seconds=10,
        should_write_playable=False,
    )
    assert_only_duplicate(result, copy_path)
