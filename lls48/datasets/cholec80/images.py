"""Match directories of extracted Cholec80 frames to the labeled seconds."""

import os
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lls48.datasets.catalog import parse_video_number
from lls48.datasets.parsing.conventions import NUMBERING_FILE, ConventionError
from lls48.datasets.parsing.frame_rates import FrameNumbers, describe_unknown_rate, propagate_rates
from lls48.utils.paths import IMAGE_EXTENSIONS

IMAGE_DIRECTORIES = ("frames", "images", "videos")
"""The subdirectories that are searched for images, in order."""

_NUMBERED_IMAGE = re.compile(
    rf"(\d{{1,15}})(?:{'|'.join(map(re.escape, IMAGE_EXTENSIONS))})$", re.IGNORECASE
)


@dataclass(frozen=True, kw_only=True)
class ImageListing:
    """The numbered image files of one video."""

    directory: Path
    frame_numbers: FrameNumbers
    file_names: list[str]
    """In the order of `frame_numbers`."""


def find_images(root: Path, videos: Container[int]) -> tuple[str | None, dict[int, ImageListing]]:
    """List the images of `videos`.

    Returns:
        The name of the image directory in `root`, or `None` if there is none, and the listing of
        each video that has an image, by video number.
    """
    for name in IMAGE_DIRECTORIES:
        video_directories = {
            video: path
            for path in sorted(root.glob(f"{name}/*/", case_sensitive=False))
            if (video := parse_video_number(path.name)) is not None and video in videos
        }
        if not video_directories:
            continue
        image_directory = next(iter(video_directories.values())).parent
        listings = {
            video: listing
            for video, path in video_directories.items()
            if (listing := _list_images(path))
        }
        return image_directory.name, listings
    return None, {}


def match_images_to_seconds(
    images: Mapping[int, ImageListing],
    seconds_by_video: Mapping[int, list[int]],
    image_fps: float | None,
) -> dict[int, list[str | None]]:
    """Find the image of each labeled second.

    Args:
        images: The listings by video number.
        seconds_by_video: The labeled seconds in ascending order, by video number.
        image_fps: Frame numbers per second in the file names. `None` infers it.

    Returns:
        For each video in `images`, the path of each second below the image directory. A second
        between the images of a sparse extraction is `None`. Any other missing image gets the
        default file name, so that verification reports it.

    Raises:
        ConventionError: If `image_fps` is `None` and cannot be inferred.
    """
    rates = (
        dict.fromkeys(images, image_fps) if image_fps else _infer_rates(images, seconds_by_video)
    )
    is_zero_based = any(listing.frame_numbers.values[0] == 0 for listing in images.values())
    return {
        video: _match_video(
            listing, seconds_by_video[video], rates[video], is_zero_based=is_zero_based
        )
        for video, listing in images.items()
    }


def _list_images(directory: Path) -> ImageListing | None:
    file_names = sorted(os.listdir(directory))  # noqa: PTH208 (a Path for each image is slow)
    file_name_by_number = {
        int(match[1]): name for name in file_names if (match := _NUMBERED_IMAGE.search(name))
    }
    if not file_name_by_number:
        return None
    numbers = sorted(file_name_by_number)
    return ImageListing(
        directory=directory,
        frame_numbers=FrameNumbers(np.array(numbers)),
        file_names=[file_name_by_number[number] for number in numbers],
    )


def _infer_rates(
    images: Mapping[int, ImageListing], seconds_by_video: Mapping[int, list[int]]
) -> dict[int, float]:
    frame_numbers = {video: listing.frame_numbers for video, listing in images.items()}
    last_seconds = {video: seconds[-1] for video, seconds in seconds_by_video.items()}
    inferred_rates = {
        video: numbers.infer_rate_from_step(last_seconds[video])
        or numbers.infer_rate_from_duration(last_seconds[video])
        for video, numbers in frame_numbers.items()
    }
    rates = {}
    for video, rate in propagate_rates(inferred_rates, frame_numbers, last_seconds).items():
        if rate is None:
            reason = describe_unknown_rate(frame_numbers[video], last_seconds[video], "its labels")
            raise ConventionError(
                f"The frame rate of the images in {images[video].directory} is unknown: {reason}. "
                f'Restore any missing images, or write {{"image_fps": N}} to {NUMBERING_FILE} in '
                "the dataset directory."
            )
        rates[video] = rate
    return rates


def _match_video(
    listing: ImageListing, seconds: list[int], rate: float, *, is_zero_based: bool
) -> list[str | None]:
    frame_numbers = listing.frame_numbers
    last_second = seconds[-1]
    # If other videos are numbered from 0, one that starts at 1 has lost its first image.
    origin = 0 if is_zero_based and frame_numbers.values[-1] == rate * last_second else None
    image_seconds, file_indices = frame_numbers.sample_seconds(rate, origin)
    directory_name = listing.directory.name
    path_by_second = {
        second: f"{directory_name}/{listing.file_names[file_index]}"
        for second, file_index in zip(image_seconds.tolist(), file_indices.tolist(), strict=True)
    }
    step_seconds = frame_numbers.step / rate
    if step_seconds <= 1 and last_second - 1 in path_by_second:
        # The official videos 15 and 37 end before their labels.
        path_by_second.setdefault(last_second, path_by_second[last_second - 1])
    is_sparse = step_seconds > 1 and not path_by_second.keys().isdisjoint(seconds)
    if is_sparse:
        return [path_by_second.get(second) for second in seconds]
    return [
        path_by_second.get(second) or f"{directory_name}/{second:06d}.png" for second in seconds
    ]
