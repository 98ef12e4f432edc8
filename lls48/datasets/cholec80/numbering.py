"""Infer the frame rate of Cholec80 phase files, and check their phase numbering."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lls48.datasets.catalog import CHOLEC80_FRAME_COUNTS, CHOLEC80_PHASES
from lls48.datasets.cholec80.videos import probe_duration
from lls48.datasets.parsing.conventions import NUMBERING_FILE, ConventionError
from lls48.datasets.parsing.frame_rates import (
    CANDIDATE_RATES,
    VIDEO_FPS,
    FrameNumbers,
    describe_unknown_rate,
    propagate_rates,
)
from lls48.datasets.parsing.phase_files import PhaseFile

_PUBLISHED_LAST_SECONDS = {video: count - 1 for video, count in CHOLEC80_FRAME_COUNTS.items()}
_MAX_SPAN_AT_5_FPS = 5 * max(CHOLEC80_FRAME_COUNTS.values())
_MIN_DISTINCT_SPAN_COUNT = 3
_MIN_SPAN_RATIO = 10
"""Labels and images whose spans differ by this factor cannot be at the same rate."""
_MAJORITY_FRACTION = 0.8
_PACKAGING_PHASE = CHOLEC80_PHASES.index("GallbladderPackaging")
_RETRACTION_PHASE = CHOLEC80_PHASES.index("GallbladderRetraction")


def infer_label_rates(
    phase_files: Mapping[int, PhaseFile],
    image_numbers: Mapping[int, FrameNumbers],
    video_paths: Mapping[int, Path],
    label_fps: float | None,
) -> dict[int, float]:
    """Return the frame numbers per second of each phase file. All keys are video numbers.

    Args:
        phase_files: The label files.
        image_numbers: The frame numbers of extracted images, which indicate a video's duration.
        video_paths: The MP4 files, which are probed if other evidence is insufficient.
        label_fps: The rate that the user specified for all files, or `None`.

    Raises:
        ConventionError: If a rate cannot be inferred, or if `label_fps` contradicts the published
            duration of a video.
    """
    if label_fps:
        for video, phase_file in phase_files.items():
            _check_label_fps(phase_file, label_fps, _PUBLISHED_LAST_SECONDS.get(video))
        return dict.fromkeys(phase_files, label_fps)

    frame_numbers = {video: phase_file.frame_numbers for video, phase_file in phase_files.items()}
    last_seconds: dict[int, float] = dict(_PUBLISHED_LAST_SECONDS)
    duration_sources: dict[int, str] = {}
    inferred_rates = {
        video: _infer_file_rate(phase_file, last_seconds.get(video), image_numbers.get(video))
        for video, phase_file in phase_files.items()
    }
    for video in _find_videos_in_official_format(frame_numbers):
        inferred_rates[video] = inferred_rates[video] or VIDEO_FPS
    # Probing starts a process for each video, so it runs after the cheaper checks.
    for video, path in video_paths.items():
        if inferred_rates[video] is None and (duration := probe_duration(path)) is not None:
            last_seconds[video] = max(duration - 1, 0)
            duration_sources[video] = str(path)
            inferred_rates[video] = frame_numbers[video].infer_rate_from_duration(duration - 0.5)

    rates = {}
    for video, rate in propagate_rates(inferred_rates, frame_numbers, last_seconds).items():
        if rate is None:
            source = duration_sources.get(video, "the published video")
            reason = describe_unknown_rate(frame_numbers[video], last_seconds.get(video), source)
            raise ConventionError(
                f"The frame rate of {phase_files[video].path} is unknown: {reason}. "
                f'Write {{"label_fps": N}} to {NUMBERING_FILE} in the dataset directory, where N '
                f"is 1 if the numbers are seconds, and {VIDEO_FPS} for the official files.",
                hint="For a single command, pass --label-fps N.",
            )
        rates[video] = rate
    return rates


def check_phase_range(path: Path, phases: NDArray[np.int64]) -> None:
    """Raise `ConventionError` if `phases`, which were read from `path`, exceed the last class."""
    max_phase = phases.max()
    if max_phase >= len(CHOLEC80_PHASES):
        raise ConventionError(
            f"{path} has the phase {max_phase}, which is outside the range 0 to "
            f'{len(CHOLEC80_PHASES) - 1}. If its phases are numbered from 1, write {{"phases": '
            f'"-1"}} to {NUMBERING_FILE} in the dataset directory.'
        )


def check_phase_order(root: Path, phases_by_video: Iterable[NDArray[np.int64]]) -> None:
    """Detect TF-Cholec80's class order, which swaps packaging and retraction.

    Raises:
        ConventionError: If retraction precedes packaging in most videos of the dataset `root`.
    """
    is_swapped = []
    for phases in phases_by_video:
        sequence = [phase for phase, _ in groupby(phases.tolist())]
        if _PACKAGING_PHASE in sequence and _RETRACTION_PHASE in sequence:
            is_swapped.append(
                sequence.count(_PACKAGING_PHASE) == 1
                and sequence.index(_RETRACTION_PHASE) < sequence.index(_PACKAGING_PHASE)
            )
    if is_swapped and np.mean(is_swapped) > _MAJORITY_FRACTION:
        raise ConventionError(
            f"In the phase files of {root}, phase 6 (GallbladderRetraction) precedes phase 4 "
            "(GallbladderPackaging), which indicates TF-Cholec80's class order. "
            f'Write {{"phases": "4:6,6:4"}} to {NUMBERING_FILE} in the dataset directory, or '
            '{"phases": "none"} if the numbers are correct.'
        )


def _check_label_fps(phase_file: PhaseFile, label_fps: float, last_second: float | None) -> None:
    inferred_rate = phase_file.frame_numbers.infer_rate_from_duration(last_second)
    if inferred_rate not in (None, label_fps):
        raise ConventionError(
            f"label_fps={label_fps:g} contradicts {phase_file.path}: its frame numbers "
            f"{phase_file.frame_numbers.describe()} match the published video's duration at "
            f"{inferred_rate:g} fps. Correct or remove label_fps.",
            hint=f"It is set by --label-fps, or in {NUMBERING_FILE}.",
        )


def _infer_file_rate(
    phase_file: PhaseFile, last_second: float | None, image_numbers: FrameNumbers | None
) -> float | None:
    """Infer a rate from one video's header, frame numbers, published duration and images."""
    if phase_file.is_numbered_in_seconds:
        return 1
    label_numbers = phase_file.frame_numbers
    return (
        label_numbers.infer_rate_from_step(last_second)
        or label_numbers.infer_rate_from_duration(last_second)
        or _infer_rate_from_images(label_numbers, image_numbers)
    )


def _infer_rate_from_images(
    label_numbers: FrameNumbers, image_numbers: FrameNumbers | None
) -> float | None:
    """Infer the labels' rate from the images' duration.

    Equal spans with a step of 1 are no evidence, because they would match at any rate.
    """
    if image_numbers is None or not image_numbers.span:
        return None
    label_span = label_numbers.span
    image_span = image_numbers.span
    if image_numbers.infer_rate_from_step():
        # Use the images' tolerance: the last of every hundredth frame can be 4 seconds early.
        matching_rates = [
            rate
            for rate in CANDIDATE_RATES
            if image_numbers.matches_duration(VIDEO_FPS, label_span / rate)
        ]
        return matching_rates[0] if len(matching_rates) == 1 else None
    if label_span >= VIDEO_FPS and image_numbers.matches_duration(1, label_span / VIDEO_FPS):
        return VIDEO_FPS if label_span > _MIN_SPAN_RATIO * image_span else None
    has_denser_images = image_span > _MIN_SPAN_RATIO * label_span
    if has_denser_images and label_numbers.matches_duration(1, image_span / VIDEO_FPS):
        return 1
    return None


def _find_videos_in_official_format(frame_numbers: Mapping[int, FrameNumbers]) -> list[int]:
    """Return the videos that list every frame and end on a multiple of 25, as CAMMA's files do.

    One in 25 files at another rate also ends on such a multiple. Therefore most files must do so,
    and either several must differ in length or one must be too long for 5 fps.
    """
    spans = {video: numbers.span for video, numbers in frame_numbers.items() if numbers.step == 1}
    aligned_spans = {video: span for video, span in spans.items() if span % VIDEO_FPS == 0}
    if not aligned_spans or len(aligned_spans) < _MAJORITY_FRACTION * len(spans):
        return []
    has_distinct_spans = len(set(aligned_spans.values())) >= _MIN_DISTINCT_SPAN_COUNT
    is_too_long_for_5_fps = max(aligned_spans.values()) > _MAX_SPAN_AT_5_FPS
    return list(aligned_spans) if has_distinct_spans or is_too_long_for_5_fps else []
