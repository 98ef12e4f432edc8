"""Generate videos, including ones whose frames encode their index as black and white bars."""

import shutil
import subprocess

import numpy as np
import pytest

import lls48
from lls48.video.ffmpeg_process import VideoInput
from lls48.video.recording import Recording, Span
from lls48.video.rendering import Rendering

INDEX_BIT_COUNT = 16
FRAME_HEIGHT = 32
FRAME_WIDTH = 256
H264_OPTIONS = ("-c:v", "libx264", "-preset", "veryfast")

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")


def make_recording(path, duration):
    """Return a `Recording` at 25 frames per second, without creating a file."""
    span = Span(
        source=VideoInput(path),
        first_timestamp=0,
        duration=duration,
        frame_rate=25,
        rendering=Rendering(width=8, height=8, color_matrix=None),
    )
    return Recording(path, (span,))


def run_ffmpeg(*arguments, stdin=None):
    """Run ffmpeg quietly, and raise if it fails."""
    subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], input=stdin, check=True)


def write_video(path, frame_count, frame_rate="25", *output_options):
    """Write a video in which each frame encodes its index, for `decode_frame_index`."""
    bits = (np.arange(frame_count)[:, None] >> np.arange(INDEX_BIT_COUNT)) & 1
    rows = (255 * bits).astype(np.uint8).repeat(FRAME_WIDTH // INDEX_BIT_COUNT, axis=1)
    frames = rows[:, None].repeat(FRAME_HEIGHT, axis=1)
    path.parent.mkdir(parents=True, exist_ok=True)
    input_options = ["-f", "rawvideo", "-pix_fmt", "gray", "-s", f"{FRAME_WIDTH}x{FRAME_HEIGHT}"]
    input_options += ["-r", frame_rate, "-i", "-"]
    output_options += ("-pix_fmt", "yuv420p", f"file:{path}")
    run_ffmpeg(*input_options, *output_options, stdin=frames.tobytes())
    return path


def decode_frame_index(image):
    """Return the index that a frame of `write_video` encodes."""
    middle_row = image[len(image) // 2]
    bits = middle_row.reshape(INDEX_BIT_COUNT, -1).mean(axis=1) > 127
    return int(bits @ 2 ** np.arange(INDEX_BIT_COUNT))


def read_frame_indices(dataset_directory):
    """Return `decode_frame_index` of each frame of a dataset."""
    dataset = lls48.open_dataset(dataset_directory)
    return [decode_frame_index(dataset.images[row]) for row in range(len(dataset))]


def write_filtered_video(path, filter_graph, *output_options):
    """Encode the output of an ffmpeg source `filter_graph`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    run_ffmpeg("-f", "lavfi", "-i", filter_graph, *output_options, f"file:{path}")
    return path


def write_concatenated_video(path, frames_per_part, frame_rate, *second_part_options):
    """Write two videos with consecutive frame indices, and concatenate their bytes."""
    quality = ("-q:v", "2")
    trim = ("-vf", f"trim=start_frame={frames_per_part},setpts=PTS-STARTPTS")
    part_path = path.with_stem("part")
    content = write_video(part_path, frames_per_part, frame_rate, *quality).read_bytes()
    part_path.unlink()
    write_video(part_path, 2 * frames_per_part, frame_rate, *quality, *trim, *second_part_options)
    path.write_bytes(content + part_path.read_bytes())
    part_path.unlink()
    return path
