"""`clips` and `predict --video` on 1080p60, and the color test's false positives."""

import shutil
import tempfile
import time
from pathlib import Path

from benchmarks.support.external_data import get_external_directory, open_cholec_sample
from benchmarks.support.timing import LLS48_COMMAND, measure_process, print_speedup
from lls48.video.out_of_body import detect_out_of_body
from lls48_baselines import open_models, predict, predict_video, train

FFMPEG_COMMAND = "ffmpeg", "-v", "error", "-nostdin"
DURATION_MINUTES = 6


def write_long_recording(directory: Path) -> Path:
    """Loop six seconds of real surgery at 1080p60, with a keyframe every two seconds."""
    source_path = get_external_directory() / "data/video/dissection.mp4"
    segment_path = directory / "piece.mp4"
    encoder_options = "-vf", "scale=1920:1080,fps=60", "-g", 120, "-preset", "veryfast", "-an"
    measure_process(*FFMPEG_COMMAND, "-i", source_path, "-t", 6, *encoder_options, segment_path)
    measure_process(
        *FFMPEG_COMMAND,
        "-stream_loop",
        10 * DURATION_MINUTES - 1,
        "-i",
        segment_path,
        "-c",
        "copy",
        directory / "long.mp4",
    )
    return directory / "long.mp4"


def time_clips(video_path: Path, directory: Path) -> None:
    select_filter = "select='not(mod(n,60))*lt(mod(t,90),5)'"
    baseline = measure_process(
        *FFMPEG_COMMAND,
        "-i",
        video_path,
        "-vf",
        select_filter,
        "-fps_mode",
        "passthrough",
        directory / "%03d.png",
    )
    for task, options in [("Frames", ["--frames-only"]), ("Frames and playable clips", [])]:
        measurement = measure_process(
            *LLS48_COMMAND, "clips", video_path, "--out", directory / "clips", *options
        )
        print_speedup(task, "one ffmpeg pass", baseline.seconds, measurement.seconds)
        shutil.rmtree(directory / "clips")


def time_video_prediction(directory: Path) -> None:
    """Use a model of continuous video, for which every frame must be decoded."""
    sample = open_cholec_sample()
    two_cases = sample.select(["VID68", "VID75"])
    train(
        "probe",
        two_cases,
        directory / "run",
        preset="cpu",
        settings={"weights": "random"},
        folds=[2],
    )
    video_path = directory / "minute.mp4"
    measure_process(
        *FFMPEG_COMMAND, "-stream_loop", 9, "-i", directory / "piece.mp4", "-c", "copy", video_path
    )
    decoding_seconds = measure_process(*FFMPEG_COMMAND, "-i", video_path, "-f", "null", "-").seconds
    models = open_models([directory / "run"])
    start_time = time.perf_counter()
    frame_count = len(predict_video(models, video_path, directory / "timeline.html").frame_ids)
    video_seconds = time.perf_counter() - start_time
    start_time = time.perf_counter()
    held_out = sample.select(["VID68"])
    predict(models, held_out.where([row < frame_count for row in range(len(held_out))]))
    print_speedup(
        "predict --video",
        "decoding alone plus the model alone",
        decoding_seconds + time.perf_counter() - start_time,
        video_seconds,
    )


def count_false_positives() -> None:
    sample = open_cholec_sample()
    reasons = {
        sample.frame_ids[row]: reason
        for row in range(len(sample))
        if (reason := detect_out_of_body(sample.images[row]))
    }
    print(f"The colour test flags {len(reasons)} of {len(sample):,} real frames: {reasons}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory_name:
        time_clips(write_long_recording(Path(directory_name)), Path(directory_name))
        time_video_prediction(Path(directory_name))
    count_false_positives()
