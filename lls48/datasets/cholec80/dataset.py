"""Combine Cholec80's phase files with its images or videos into a `Dataset`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lls48.data.columns import MISSING_LABEL, build_frame_table
from lls48.data.dataset import Dataset
from lls48.datasets.catalog import (
    CHOLEC80,
    CHOLEC80_PHASES,
    CHOLEC80_VIDEO_NUMBERS,
    format_cholec80_video_name,
)
from lls48.datasets.cholec80.images import (
    IMAGE_DIRECTORIES,
    ImageListing,
    find_images,
    match_images_to_seconds,
)
from lls48.datasets.cholec80.numbering import (
    check_phase_order,
    check_phase_range,
    infer_label_rates,
)
from lls48.datasets.cholec80.videos import (
    extract_labeled_frames,
    find_videos,
    get_extraction_directory,
)
from lls48.datasets.parsing.camma import find_directory
from lls48.datasets.parsing.conventions import (
    ConventionError,
    NumberingConfig,
    Renumbering,
    validate_fps,
)
from lls48.datasets.parsing.phase_files import (
    CHOLEC80_VOCABULARY,
    PhaseFile,
    find_phase_files,
    read_phase_file,
)
from lls48.errors import FileFormatError
from lls48.utils.parallel import map_in_order
from lls48.utils.text import format_count

LABEL_DIRECTORY = "phase_annotations"


@dataclass(frozen=True, kw_only=True)
class _ImageLayout:
    """The location of each labeled second's image."""

    directory: str
    paths_by_video: Mapping[int, list[str | None]]
    default_extension: str
    """For the videos that are not in `paths_by_video`, whose images are named by frame ID."""
    extract_images: Callable[[Dataset], None] | None = None


def read_dataset(root: Path, *, label_fps: float | None = None) -> Dataset:
    """Read a complete or partial copy of Cholec80 at 1 fps.

    Args:
        root: The dataset directory.
        label_fps: Frame numbers per second in the phase files. It overrides `numbering.json`.

    Raises:
        ConventionError: If the frame rate of a phase file cannot be inferred, or the phases are
            numbered in another order. An unknown frame rate of the images raises only when they
            are accessed, because scoring needs no images.
        InputError: If a phase file is malformed.
    """
    validate_fps(label_fps, "label_fps")
    config = NumberingConfig.from_directory(root)
    phase_files = _read_phase_files(root)
    image_directory, images = find_images(root, phase_files.keys())
    video_paths = {video: path for video, path in find_videos(root).items() if video in phase_files}

    image_numbers = {video: listing.frame_numbers for video, listing in images.items()}
    rates = infer_label_rates(
        phase_files, image_numbers, video_paths, label_fps or config.label_fps
    )
    seconds_by_video, phases = _resample_labels(root, phase_files, rates, config)

    if image_directory:
        layout = _match_image_files(image_directory, images, seconds_by_video, config.image_fps)
    elif video_paths:
        layout = _plan_extraction(root, video_paths, seconds_by_video)
    else:
        layout = _ImageLayout(
            directory=IMAGE_DIRECTORIES[0], paths_by_video={}, default_extension=".jpg"
        )

    phase_column = pa.array(phases, pa.int16(), mask=phases == MISSING_LABEL)
    frame_columns = _build_frame_columns(seconds_by_video, layout)
    dataset = Dataset(
        card=CHOLEC80.create_card(CHOLEC80_VOCABULARY),
        table=build_frame_table(root, frame_columns, {"phase": phase_column}),
        root=root,
        image_directory=layout.directory,
        unofficial_reason=_get_unofficial_reason(seconds_by_video, phase_column.null_count),
        extract_images=layout.extract_images,
    )
    return _drop_frames_without_images(dataset)


def _read_phase_files(root: Path) -> dict[int, PhaseFile]:
    label_directory = find_directory(root, LABEL_DIRECTORY)
    paths = find_phase_files(label_directory if label_directory.is_dir() else root)
    return dict(zip(paths, map_in_order(read_phase_file, paths.values()), strict=True))


def _resample_labels(
    root: Path,
    phase_files: Mapping[int, PhaseFile],
    rates: Mapping[int, float],
    config: NumberingConfig,
) -> tuple[dict[int, list[int]], NDArray[np.int64]]:
    """Return each video's labeled seconds, and the phases of all videos in that order."""
    renumbering = Renumbering.parse(config.phases) if config.phases else None
    if renumbering:
        renumbering.validate("phase", len(CHOLEC80_PHASES))
    seconds_by_video = {}
    phases_by_video = {}
    for video, phase_file in phase_files.items():
        seconds, rows = phase_file.frame_numbers.sample_seconds(rates[video])
        if not len(rows):
            raise FileFormatError(
                f"{phase_file.path} has no row on a whole second at {rates[video]:g} fps."
            )
        seconds_by_video[video] = seconds.tolist()
        phases_by_video[video] = phase_file.get_phases(rows, renumbering)
        check_phase_range(phase_file.path, phases_by_video[video])
    if renumbering is None:
        numbered_phases = [
            phases for video, phases in phases_by_video.items() if not phase_files[video].has_names
        ]
        check_phase_order(root, numbered_phases)
    return seconds_by_video, np.concatenate(list(phases_by_video.values()))


def _match_image_files(
    directory: str,
    images: Mapping[int, ImageListing],
    seconds_by_video: Mapping[int, list[int]],
    image_fps: float | None,
) -> _ImageLayout:
    layout = _ImageLayout(directory=directory, paths_by_video={}, default_extension=".png")
    try:
        paths_by_video = match_images_to_seconds(images, seconds_by_video, image_fps)
    except ConventionError as error:
        return replace(layout, extract_images=partial(_raise_deferred_error, error))
    return replace(layout, paths_by_video=paths_by_video)


def _raise_deferred_error(error: ConventionError, dataset: Dataset) -> None:
    raise error


def _plan_extraction(
    root: Path, video_paths: Mapping[int, Path], seconds_by_video: Mapping[int, list[int]]
) -> _ImageLayout:
    frame_counts = {video: seconds_by_video[video][-1] + 1 for video in video_paths}
    return _ImageLayout(
        directory=str(get_extraction_directory(root)),
        paths_by_video={
            video: [f"{path.stem}/{second:06d}.jpg" for second in seconds_by_video[video]]
            for video, path in video_paths.items()
        },
        default_extension=".jpg",
        extract_images=partial(extract_labeled_frames, video_paths, frame_counts),
    )


def _build_frame_columns(
    seconds_by_video: Mapping[int, list[int]], layout: _ImageLayout
) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {name: [] for name in ("frame_id", "image", "video", "time")}
    for video, seconds in seconds_by_video.items():
        video_name = format_cholec80_video_name(video)
        frame_ids = [f"{video_name}/{second:06d}" for second in seconds]
        columns["frame_id"] += frame_ids
        if video in layout.paths_by_video:
            columns["image"] += layout.paths_by_video[video]
        else:
            columns["image"] += [frame_id + layout.default_extension for frame_id in frame_ids]
        columns["video"] += [video_name] * len(seconds)
        columns["time"] += map(float, seconds)
    return columns | {"case": columns["video"], "segment": columns["video"]}


def _get_unofficial_reason(
    seconds_by_video: Mapping[int, list[int]], missing_label_count: int
) -> str | None:
    test_videos = CHOLEC80.splits["40/40"].test
    test_frame_count = sum(
        len(seconds)
        for video, seconds in seconds_by_video.items()
        if format_cholec80_video_name(video) in test_videos
    )
    has_all_videos = set(seconds_by_video) == set(CHOLEC80_VIDEO_NUMBERS)
    if not has_all_videos or test_frame_count != CHOLEC80.frame_count:
        return (
            f"this copy has {format_count(len(seconds_by_video), 'video')}, with "
            f"{format_count(test_frame_count, 'frame')} in videos 41 to 80, where Cholec80 has "
            f"{CHOLEC80.video_count} and {CHOLEC80.frame_count:,}"
        )
    if missing_label_count:
        return f"this copy has no label for {format_count(missing_label_count, 'frame')}"
    return None


def _drop_frames_without_images(dataset: Dataset) -> Dataset:
    """Reduce a sparse extraction, such as every hundredth frame, to the frames that it has."""
    image_column = dataset.table["image"]
    if not image_column.null_count:
        return dataset
    table = dataset.table.filter(image_column.is_valid())
    reason = f"this copy has images for {len(table):,} of its {len(dataset):,} labeled frames"
    return replace(dataset, table=table, unofficial_reason=reason, unfiltered_dataset=dataset)
