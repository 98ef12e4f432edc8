"""Extract one frame per second from whole videos into a cache of JPEG files."""

import math
import shutil
from collections.abc import Mapping
from pathlib import Path

from lls48.errors import FileFormatError, InputError
from lls48.utils.files import check_free_space
from lls48.utils.hashing import get_file_signature
from lls48.utils.locking import lock_directory
from lls48.utils.parallel import get_cpu_count, map_in_order
from lls48.utils.progress import track_progress
from lls48.video.ffmpeg_process import build_command, format_file_url, run_command
from lls48.video.recording import Recording, Span
from lls48.video.rendering import RENDERING_VERSION

SIGNATURE_FILE = ".source"
"""Written last in a video's frame directory. It identifies the video and the rendering version."""
ESTIMATED_BYTES_PER_FRAME = 100_000
FRAME_RATE_TOLERANCE = 0.01
_VERSION_SUFFIX = f" rendering-{RENDERING_VERSION}"


def extract_frames(
    frame_counts: Mapping[Path, int], frame_rate: int, output_directory: Path
) -> None:
    """Write one frame per second of each video, skipping videos whose frames are up to date.

    Args:
        frame_counts: The number of frames required from each video. All videos must share a
            directory and a file extension.
        frame_rate: The frame rate that every video must have.
        output_directory: Receives `STEM/000000.jpg`, `STEM/000001.jpg` and so on.

    Raises:
        FileFormatError: If a video has another frame rate, or is corrupt or too short.
        InputError: If cached frames have an outdated rendering, and their video is missing.
    """
    if not frame_counts:
        return
    _check_orphaned_frames(next(iter(frame_counts)), output_directory)
    if not _list_pending_videos(frame_counts, output_directory):
        return

    def extract_video(video_path: Path) -> None:
        frame_directory = output_directory / video_path.stem
        _extract_video(video_path, frame_counts[video_path], frame_rate, frame_directory)

    with lock_directory(output_directory, "extracting frames"):
        # Another process may have extracted some videos while it held the lock.
        pending_paths = _list_pending_videos(frame_counts, output_directory)
        pending_frame_count = sum(frame_counts[path] for path in pending_paths)
        check_free_space(
            output_directory,
            ESTIMATED_BYTES_PER_FRAME * pending_frame_count,
            "Set LLS48_CACHE to a directory on a larger disk",
        )
        worker_count = max(1, get_cpu_count() // 2)  # Each ffmpeg process is multithreaded.
        with track_progress("Extracting", len(pending_paths)) as advance_progress:
            for _ in map_in_order(extract_video, pending_paths, worker_count):
                advance_progress(1)


def _list_pending_videos(frame_counts: Mapping[Path, int], output_directory: Path) -> list[Path]:
    pending_paths = []
    for video_path, frame_count in frame_counts.items():
        signature_path = output_directory / video_path.stem / SIGNATURE_FILE
        stored_signature = signature_path.read_text() if signature_path.exists() else None
        if stored_signature is None or stored_signature != _format_signature(
            video_path, frame_count
        ):
            pending_paths.append(video_path)
    return pending_paths


def _check_orphaned_frames(example_video_path: Path, output_directory: Path) -> None:
    """Reject frames of another rendering version that cannot be extracted again."""
    for signature_path in sorted(output_directory.glob(f"*/{SIGNATURE_FILE}")):
        frame_directory = signature_path.parent
        video_path = example_video_path.with_stem(frame_directory.name)
        if not (video_path.is_file() or signature_path.read_text().endswith(_VERSION_SUFFIX)):
            raise InputError(
                f"{frame_directory} has frames of an earlier rendering version, and {video_path} "
                "is missing. Restore that video, or delete that directory."
            )


def _format_signature(video_path: Path, frame_count: int) -> str:
    signature = get_file_signature(video_path)
    return f"{signature.size_bytes} {signature.mtime_ns} {frame_count}{_VERSION_SUFFIX}"


def _extract_video(
    video_path: Path, expected_count: int, frame_rate: int, frame_directory: Path
) -> None:
    recording = Recording.open(video_path)
    if abs(recording.frame_rate - frame_rate) > FRAME_RATE_TOLERANCE:
        raise FileFormatError(
            f"{video_path} has {recording.frame_rate:g} frames per second, but its labels "
            f"assume {frame_rate}."
        )
    shutil.rmtree(frame_directory, ignore_errors=True)
    frame_directory.mkdir()
    url_pattern = format_file_url(frame_directory).replace("%", "%%") + "/%06d.jpg"
    first_index = 0
    for span in recording.spans:
        _extract_span(span, first_index, frame_rate, url_pattern)
        first_index += round(span.duration * span.frame_rate)

    actual_count = len(list(frame_directory.glob("*.jpg")))
    if actual_count > 0 and actual_count == expected_count - 1:
        # Some published videos end just before their last label.
        last_frame_path = frame_directory / f"{actual_count - 1:06d}.jpg"
        shutil.copyfile(last_frame_path, frame_directory / f"{actual_count:06d}.jpg")
    elif actual_count < expected_count:
        raise FileFormatError(
            f"{video_path} is truncated: it has {actual_count:,} frames at one per second, but "
            f"its labels require {expected_count:,}."
        )
    (frame_directory / SIGNATURE_FILE).write_text(_format_signature(video_path, expected_count))


def _extract_span(span: Span, first_index: int, stride: int, url_pattern: str) -> None:
    """Write the frames whose index in the whole video is a multiple of `stride`."""
    rendering = span.rendering
    video = rendering.apply_source_filters(span.source.select_stream())
    selected = video.filter("select", f"not(mod(n+{first_index},{stride}))")
    # JPEG decoders assume full-range BT.601, regardless of the video's matrix.
    converted = rendering.convert_colors(selected).filter(
        "scale", rendering.width, rendering.height, out_color_matrix="bt601", out_range="pc"
    )
    output = converted.output(
        url_pattern,
        fps_mode="passthrough",
        start_number=math.ceil(first_index / stride),
        qmin=1,
        **{"q:v": 2},
    )
    run_command(build_command(output), span.source.path)
