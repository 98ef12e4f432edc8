"""The layout that CholecT45 and CholecT50 share: a label file and an image directory per video."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from lls48.data.columns import build_frame_table
from lls48.data.dataset import Dataset
from lls48.datasets.catalog import (
    CROSS_VALIDATION_SPLIT,
    DatasetSpec,
    format_video_name,
    load_cholec_actions,
)
from lls48.errors import FileFormatError
from lls48.schema import LevelName, Vocabulary
from lls48.utils.paths import IMAGE_EXTENSIONS
from lls48.utils.text import format_count


def find_directory(parent: Path, name: str) -> Path:
    """Return the subdirectory `name` in any letter case, or `parent / name` if there is none."""
    exact_path = parent / name
    matches = sorted(parent.glob(f"{name}/", case_sensitive=False))
    return matches[0] if matches and exact_path not in matches else exact_path


def find_label_files(root: Path, pattern: str) -> dict[str, Path]:
    """Return the files that match the glob `pattern` in any letter case, by video name.

    Files with another stem than `VID` and a number, such as `VID01 (1).json`, are ignored.

    Raises:
        FileFormatError: If there is no label file, or if a video has two.
    """
    paths_by_video: dict[str, Path] = {}
    for path in sorted(root.glob(pattern, case_sensitive=False)):
        match = re.fullmatch(r"vid(\d+)", path.stem, re.IGNORECASE)
        if not match:
            continue
        video = format_video_name(int(match[1]))
        if video in paths_by_video:
            raise FileFormatError(
                f"{paths_by_video[video]} and {path} are both label files of {video}. Remove one."
            )
        paths_by_video[video] = path
    if not paths_by_video:
        raise FileFormatError(f"{root / pattern} matches no file with a name such as VID01.")
    return paths_by_video


def build_dataset(
    spec: DatasetSpec,
    root: Path,
    *,
    image_directory_name: str,
    vocabulary: Vocabulary,
    frame_numbers_by_video: Mapping[str, Sequence[int]],
    labels: Mapping[LevelName, pa.Array],
) -> Dataset:
    """Build a dataset at 1 fps in which each video is one case.

    Args:
        spec: The published dataset. A copy that differs from it is marked unofficial.
        root: The dataset directory.
        image_directory_name: The subdirectory of `root` that has a directory for each video.
        vocabulary: The classes that the copy defines.
        frame_numbers_by_video: The labeled frame numbers, which are also the times in seconds.
        labels: One column for each level, in the order of `frame_numbers_by_video`.
    """
    image_directory = find_directory(root, image_directory_name)
    frame_ids: list[str] = []
    image_paths: list[str] = []
    videos: list[str] = []
    times: list[float] = []
    for video, frame_numbers in frame_numbers_by_video.items():
        frame_ids += [f"{video}/{number:06d}" for number in frame_numbers]
        image_paths += _find_image_paths(find_directory(image_directory, video), frame_numbers)
        videos += [video] * len(frame_numbers)
        times += map(float, frame_numbers)
    table = build_frame_table(
        root,
        {
            "frame_id": frame_ids,
            "image": image_paths,
            "case": videos,
            "video": videos,
            "segment": videos,
            "time": times,
        },
        labels,
    )
    reason = _get_unofficial_reason(spec, vocabulary, set(frame_numbers_by_video), len(table))
    return Dataset(spec.create_card(vocabulary), table, root, image_directory.name, reason)


def _find_image_paths(video_directory: Path, frame_numbers: Sequence[int]) -> list[str]:
    """Return each frame's path below the image directory.

    A missing image gets the publisher's file name, so that verification reports it.
    """
    file_names = []
    if video_directory.is_dir():
        file_names = os.listdir(video_directory)  # noqa: PTH208 (a Path for each image is slow)
    file_name_by_stem: dict[str, str] = {}
    # If a frame exists in two formats, the earlier extension takes precedence.
    for extension in reversed(IMAGE_EXTENSIONS):
        file_name_by_stem |= {
            name[: -len(extension)]: name for name in file_names if name.lower().endswith(extension)
        }
    directory_name = video_directory.name
    stems = (f"{number:06d}" for number in frame_numbers)
    return [f"{directory_name}/{file_name_by_stem.get(stem) or stem + '.png'}" for stem in stems]


def _get_unofficial_reason(
    spec: DatasetSpec, vocabulary: Vocabulary, videos: set[str], frame_count: int
) -> str | None:
    expected_videos = set().union(*spec.splits[CROSS_VALIDATION_SPLIT].folds)
    if videos != expected_videos or frame_count != spec.frame_count:
        return (
            f"this copy has {format_count(len(videos), 'video')} and "
            f"{format_count(frame_count, 'frame')}, where {spec.name} has {spec.video_count} and "
            f"{spec.frame_count:,}"
        )
    actions = vocabulary.actions
    if actions is None or not actions.has_same_triplets(load_cholec_actions()):
        return "the class names do not define the published triplets"
    return None
