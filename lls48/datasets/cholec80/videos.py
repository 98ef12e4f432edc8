"""Find, probe and extract frames from Cholec80's MP4 files."""

# Scoring uses no videos, and should not wait for these imports.
__lazy_modules__ = ["lls48.video.extraction", "lls48.video.recording"]

import hashlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from lls48.data.dataset import Dataset
from lls48.datasets.catalog import format_cholec80_video_name, parse_video_number
from lls48.datasets.parsing.frame_rates import VIDEO_FPS
from lls48.datasets.reader import Problem
from lls48.errors import InputError
from lls48.utils.paths import get_cache_directory
from lls48.video.extraction import extract_frames
from lls48.video.recording import Recording

MAX_UNLABELED_SECONDS = 10


def find_videos(root: Path) -> dict[int, Path]:
    """Return the MP4 files in `root/videos`, by video number."""
    paths = sorted(root.glob("videos/*.mp4", case_sensitive=False))
    return {video: path for path in paths if (video := parse_video_number(path.stem)) is not None}


def probe_duration(path: Path) -> float | None:
    """Return a video's duration in seconds, or `None` if it is corrupt or ffprobe is missing."""
    try:
        return Recording.open(path).duration
    except InputError:
        return None


def get_extraction_directory(root: Path) -> Path:
    """Return the cache directory for frames that are extracted from the dataset in `root`."""
    key = hashlib.sha256(os.fsencode(root.resolve())).hexdigest()[:16]
    return get_cache_directory().resolve() / "extracted" / key


def extract_labeled_frames(
    video_paths: Mapping[int, Path], frame_counts: Mapping[int, int], dataset: Dataset
) -> None:
    """Extract frames at 1 fps into the image directory of `dataset`, for its cases only.

    Args:
        video_paths: The MP4 files by video number. A file that no longer exists is skipped.
        frame_counts: The number of frames to extract, by video number.
        dataset: Cholec80, or a subset of it.
    """
    frame_count_by_path = {
        path: frame_counts[video]
        for video, path in video_paths.items()
        if format_cholec80_video_name(video) in dataset.cases and path.is_file()
    }
    extract_frames(frame_count_by_path, VIDEO_FPS, Path(dataset.image_directory))


def check_video_durations(dataset: Dataset) -> list[Problem]:
    """Report each video that is unreadable or much longer than its labels. It needs ffprobe."""
    video_paths = find_videos(dataset.root)
    if not video_paths or not shutil.which("ffprobe"):
        return []
    dataset = dataset.restore_all_labels()
    times = dataset.table["time"].to_numpy()
    rows_by_case = dict(zip(dataset.cases, dataset.get_group_slices("case"), strict=True))
    problems = []
    for video, path in video_paths.items():
        rows = rows_by_case.get(format_cholec80_video_name(video))
        if rows is None:
            continue
        relative_path = path.relative_to(dataset.root).as_posix()
        try:
            duration = Recording.open(path).duration
        except InputError as error:
            problems.append(Problem(relative_path, "unreadable", str(error)))
            continue
        labeled_seconds = times[rows.stop - 1] + 1
        if duration - labeled_seconds > min(MAX_UNLABELED_SECONDS, labeled_seconds / 2):
            detail = f"lasts {duration:,.0f} seconds, but its labels end at {labeled_seconds:,.0f}"
            problems.append(Problem(relative_path, "mismatched", detail))
    return problems
