"""Match per-video prediction files to the dataset's videos by their file names."""

import re
from collections import defaultdict
from pathlib import Path

from lls48.datasets.catalog import parse_video_number
from lls48.errors import FileFormatError
from lls48.evaluation.errors import PredictionMismatchError
from lls48.evaluation.prediction_readers.arrays import ARRAY_SUFFIX, read_arrays
from lls48.evaluation.prediction_readers.phase_files import (
    read_concatenated_phase_file,
    read_phase_files,
)
from lls48.evaluation.prediction_readers.request import ReadRequest
from lls48.evaluation.predictions import Predictions
from lls48.utils.text import format_truncated_list

_SUFFIXES = (".txt", ".csv", ".tsv", ARRAY_SUFFIX)
_VIDEO_NUMBER_PATTERN = re.compile(r"vid(?:eo)?[ _-]?(\d+)", re.IGNORECASE)
_PHASE_FILE_PATTERN = re.compile(r"vid(eo)?\d+-phase\.txt", re.IGNORECASE)


def read_video_files(request: ReadRequest) -> Predictions:
    """Read a directory of per-video files, one such file, or all test videos concatenated."""
    path = request.path
    if path.is_dir():
        paths_by_video = _match_directory(request)
    else:
        video = _match_video(request, path)
        may_be_concatenated = not (_is_array(path) or _VIDEO_NUMBER_PATTERN.search(path.stem))
        if may_be_concatenated and (predictions := read_concatenated_phase_file(request)):
            return predictions
        if video is None:
            raise PredictionMismatchError(
                f"{path} has no frame_id column, and its name contains no video of "
                f"{request.dataset.name}, such as {next(iter(request.video_slices))}. Provide a "
                "directory with a file for each video, or a table."
            )
        paths_by_video = {video: path}

    array_count = sum(map(_is_array, paths_by_video.values()))
    if array_count == 0:
        return read_phase_files(request, paths_by_video)
    if array_count < len(paths_by_video):
        raise FileFormatError(f"{path} mixes NumPy arrays with text files. Keep one format.")
    return read_arrays(request, paths_by_video)


def _is_array(path: Path) -> bool:
    return path.suffix.lower() == ARRAY_SUFFIX


def _find_tokens(pattern: str, text: str) -> list[str]:
    """Find the matches of `pattern` that no letter or digit adjoins."""
    return re.findall(rf"(?<![^\W_]){pattern}(?![^\W_])", text)


def _match_video(request: ReadRequest, path: Path) -> str | None:
    """Return the video that the file name contains, by name or by its Cholec number."""
    videos = list(request.video_slices)
    stem = path.stem.casefold()
    named_videos = [
        video
        for video in videos
        if video.casefold() in stem and _find_tokens(re.escape(video.casefold()), stem)
    ]
    if named_videos:
        return max(named_videos, key=len)
    video_by_number = {parse_video_number(video): video for video in videos}
    if match := _VIDEO_NUMBER_PATTERN.search(stem):
        if int(match[1]) not in video_by_number:
            raise PredictionMismatchError(
                f"{path} is for a video that this copy of {request.dataset.name} lacks. Its "
                f"videos are {format_truncated_list(videos)}.",
                hint="Check --data.",
            )
        return video_by_number[int(match[1])]
    numbers = _find_tokens(r"\d+", stem)
    return video_by_number.get(int(numbers[0])) if len(numbers) == 1 else None


def _match_directory(request: ReadRequest) -> dict[str, Path]:
    """Select one file for each video, preferring Cholec80's file names and then `pred`."""
    supported_paths = sorted(
        path
        for path in request.path.iterdir()
        if not path.name.startswith(".") and path.suffix.lower() in _SUFFIXES and path.is_file()
    )
    phase_paths = [path for path in supported_paths if _PHASE_FILE_PATTERN.fullmatch(path.name)]
    candidates_by_video = defaultdict(list)
    for path in phase_paths or supported_paths:
        if video := _match_video(request, path):
            candidates_by_video[video].append(path)
    if not candidates_by_video:
        raise PredictionMismatchError(
            f"{request.path} has no {', '.join(_SUFFIXES[:-1])} or {_SUFFIXES[-1]} file whose name "
            f"contains a video of {request.dataset.name}, such as "
            f"{next(iter(request.video_slices))}. Other per-video formats, including JSON, are not "
            "supported. Provide such a directory, or a Parquet or CSV table."
        )

    paths_by_video = {}
    for video, candidates in candidates_by_video.items():
        paths = [path for path in candidates if "pred" in path.stem.lower()] or candidates
        if len(paths) > 1:
            raise FileFormatError(f"{paths[0]} and {paths[1]} are both for {video}. Keep one.")
        paths_by_video[video] = paths[0]
    ignored_names = [path.name for path in supported_paths if path not in paths_by_video.values()]
    if ignored_names:
        request.notes.append(f"Not read: {format_truncated_list(ignored_names)}.")
    return paths_by_video
