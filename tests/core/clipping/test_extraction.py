"""Which frames a clip has, for each container and frame rate, and how they are screened."""

import math
from fractions import Fraction

import cv2
import numpy as np
import pandas as pd
import pytest

from lls48.clipping.pipeline import cut_clips
from lls48.datasets.plain import read_privacy_flags
from lls48.video.out_of_body import DETECTOR_REASON
from tests.support.videos import (
    H264_OPTIONS,
    decode_frame_index,
    needs_ffmpeg,
    read_frame_indices,
    write_video,
)

pytestmark = needs_ffmpeg

NTSC_RATE = "30000/1001"
SEEKING_CASES = [
    ("mp4", NTSC_RATE, [*H264_OPTIONS, "-g", "600", "-sc_threshold", "0"]),
    ("mp4", "30", [*H264_OPTIONS, "-output_ts_offset", "7.3"]),
    ("mov", "60", H264_OPTIONS),
    ("mkv", NTSC_RATE, H264_OPTIONS),
    ("mkv", "60", [*H264_OPTIONS, "-output_ts_offset", "100"]),
    ("avi", "30", ["-c:v", "mpeg4", "-q:v", "2"]),
    ("avi", "25", H264_OPTIONS),
    ("ts", NTSC_RATE, [*H264_OPTIONS, "-g", "400", "-sc_threshold", "0"]),
    ("ts", "25", ["-c:v", "mpeg2video", "-q:v", "2", "-bf", "2", "-output_ts_offset", "50"]),
]


@pytest.mark.parametrize(
    ("extension", "frame_rate", "encoder_options"),
    [
        ("mp4", "25", H264_OPTIONS),
        *(pytest.param(*case, marks=pytest.mark.slow) for case in SEEKING_CASES),
    ],
)
def test_clip_has_the_first_frame_at_or_after_each_second(
    tmp_path, extension, frame_rate, encoder_options
):
    rate = Fraction(frame_rate)
    video_path = tmp_path / f"in.{extension}"
    write_video(video_path, math.ceil(22 * rate), frame_rate, *encoder_options)
    root = tmp_path / "out"
    cut_clips([video_path], root, interval_seconds=18, clip_seconds=3)

    expected_indices = [math.ceil(second * rate) for second in (0, 1, 2, 18, 19, 20)]
    assert read_frame_indices(root) == expected_indices
    table = pd.read_csv(root / "frames.csv")
    expected_times = np.divide(expected_indices, float(rate))
    np.testing.assert_allclose(table.source_time, expected_times, atol=1e-3)
    assert table.image[4] == "VID01/01_002/frame_00002.png"
    for name, expected_index in [("01_001", 0), ("01_002", expected_indices[3])]:
        _, first_frame = cv2.VideoCapture(root / f"clips/VID01/{name}.mp4").read()
        assert abs(decode_frame_index(first_frame) - expected_index) <= 2


@pytest.mark.slow
@pytest.mark.parametrize("extension", ["mp4", "mkv", "ts"])
def test_gap_in_variable_frame_rate_gives_the_next_frame(tmp_path, extension):
    select_filter = "select='lt(mod(n,7),2)*not(between(n,266,319))'"
    encoded_indices = [index for index in range(390) if index % 7 < 2 and not 266 <= index <= 319]
    video_path = tmp_path / f"in.{extension}"
    write_video(video_path, 390, "30", "-vf", select_filter, "-fps_mode", "vfr", *H264_OPTIONS)
    cut_clips([video_path], tmp_path / "out", interval_seconds=9, clip_seconds=3)
    assert read_frame_indices(tmp_path / "out") == [
        min(index for index in encoded_indices if index >= 30 * second)
        for second in (0, 1, 2, 9, 10, 11)
    ]


@pytest.mark.slow
def test_detector_score_flags_only_the_clip_that_contains_its_frame(cli, tmp_path):
    scores_path = tmp_path / "scores.csv"
    scores_path.write_text("Frame;Score\n0;0,1\n250;0,9\n400;1\n")
    video_path = write_video(tmp_path / "in.mp4", 600, "25", *H264_OPTIONS)
    options = ["--every", 9, "--length", 3, "--scores", scores_path]
    cli("clips", video_path, "--out", tmp_path / "out", *options)
    reason_by_clip = read_privacy_flags(tmp_path / "out")
    flagged_clips = [clip for clip, reason in reason_by_clip.items() if DETECTOR_REASON in reason]
    assert flagged_clips == ["VID01/01_002"]
