"""Sample per-video files of any frame rate at one frame per second."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lls48.datasets.parsing.conventions import ConventionError
from lls48.datasets.parsing.frame_rates import (
    VIDEO_FPS,
    FrameNumbers,
    describe_unknown_rate,
    propagate_rates,
)
from lls48.errors import ConfigurationError, FileFormatError
from lls48.evaluation.prediction_readers.request import ReadRequest
from lls48.metrics.types import IndexArray
from lls48.utils.text import format_count


@dataclass(frozen=True, kw_only=True)
class NumberedFile:
    """The frame numbers of one video's file, and what is stated about them."""

    path: Path
    frame_numbers: FrameNumbers
    stated_fps: float | None
    stated_first_frame: int | None = None


@dataclass(frozen=True)
class FrameSample:
    """The rows of one video's file that are scored."""

    frame_ids: list[str]
    row_indices: IndexArray


def sample_frames(
    request: ReadRequest, files: Mapping[str, NumberedFile]
) -> dict[str, FrameSample]:
    """Infer the frame rate of each video's file, and select one row for each second.

    Raises:
        ConventionError: If a file's frame rate or first frame number is ambiguous.
    """
    times = request.dataset.table["time"].to_numpy()
    last_seconds = {video: float(times[request.video_slices[video].stop - 1]) for video in files}
    rates = {
        video: file.frame_numbers.infer_rate_from_duration(last_seconds[video])
        or file.stated_fps
        or file.frame_numbers.infer_rate_from_step()
        for video, file in files.items()
    }
    frame_numbers = {video: file.frame_numbers for video, file in files.items()}
    samples = {}
    applied_rates = set()
    for video, fps in propagate_rates(rates, frame_numbers, last_seconds).items():
        file = files[video]
        if fps is None:
            reason = describe_unknown_rate(file.frame_numbers, last_seconds[video], "its labels")
            raise ConventionError(
                f"The frame rate of {file.path} is unknown: {reason}. Check that the file is "
                "complete.",
                hint="State the rate with --fps N.",
            )
        first_frame = _resolve_first_frame(file, fps, last_seconds[video])
        seconds, row_indices = file.frame_numbers.sample_seconds(fps, first_frame)
        if not len(row_indices):
            raise FileFormatError(f"{file.path} has no row on a whole second at {fps:g} fps.")
        samples[video] = _match_seconds(request, video, seconds, row_indices)
        applied_rates.add(fps)
    if applied_rates - {VIDEO_FPS}:
        rate_list = " and ".join(f"{fps:g}" for fps in sorted(applied_rates))
        request.notes.append(
            f"Frame numbers were read at {rate_list} fps, and scored once a second."
        )
    return samples


def _resolve_first_frame(file: NumberedFile, fps: float, last_second: float) -> int:
    numbers = file.frame_numbers
    if file.stated_first_frame is not None:
        if numbers.values[0] < file.stated_first_frame:
            raise ConfigurationError(
                f"first_frame={file.stated_first_frame} contradicts {file.path}, which has a "
                f"frame {numbers.values[0]}."
            )
        return file.stated_first_frame
    if fps == 1 and numbers.origin == 1 and numbers.values[-1] == last_second:
        raise ConventionError(
            f"{file.path} has the seconds {numbers.describe()}, one fewer than its labels. It "
            "either counts from 1 and lacks the last second, or lacks second 0.",
            hint="If it counts from 1, pass --first-frame 1.",
        )
    return numbers.origin


def _match_seconds(
    request: ReadRequest, video: str, seconds: IndexArray, row_indices: IndexArray
) -> FrameSample:
    frames = request.video_slices[video]
    times = request.dataset.table["time"].to_numpy()[frames]
    frame_id_by_time = dict(zip(times.tolist(), request.dataset.frame_ids[frames], strict=True))
    # A second between the dataset's frames has no label. Alignment reports one after them.
    keep_mask = np.isin(seconds, times) | (seconds > times[-1])
    if skipped_count := int((~keep_mask).sum()):
        request.notes.append(
            f"Not scored: {format_count(skipped_count, 'second')} that {video} lacks."
        )
    frame_ids = [
        frame_id_by_time.get(second) or f"{video}/{second:06d}"
        for second in seconds[keep_mask].tolist()
    ]
    return FrameSample(frame_ids, row_indices[keep_mask])
