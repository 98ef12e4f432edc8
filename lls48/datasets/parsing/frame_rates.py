"""Infer the frame rate of a list of frame numbers, and resample it to 1 fps."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

VIDEO_FPS = 25
CANDIDATE_RATES = (1, 5, VIDEO_FPS)
"""Any other rate must be specified: with more candidates, a truncated file would match one."""
DURATION_TOLERANCE_SECONDS = 2
"""Frame extractors differ by this much at the end of a video."""
MAX_STEP_SECONDS = 10
MAX_DURATION_SECONDS = 2 * 3600
"""The longest Cholec80 test video lasts 100 minutes."""
MAX_DURATION_RATIO = 4
"""The durations of Cholec80's test videos are within a factor of 3.3 of their median."""


@dataclass(frozen=True, eq=False)
class FrameNumbers:
    """The frame numbers of one video's table rows or image files.

    In all methods, `rate` is frame numbers per second, and `last_second` is the time of the
    video's last frame at 1 fps.
    """

    values: NDArray[np.int64]
    """Distinct numbers in ascending order. There is at least one."""

    @property
    def origin(self) -> int:
        """The number of the frame at time 0: 1 if the first value is 1, otherwise 0."""
        return int(self.values[0] == 1)

    @property
    def span(self) -> int:
        """The difference between the last value and `origin`."""
        return int(self.values[-1]) - self.origin

    @cached_property
    def step(self) -> int:
        """The median difference between consecutive values."""
        differences = np.diff(self.values)
        return int(np.quantile(differences, 0.5, method="lower")) if len(differences) else 1

    def describe(self) -> str:
        """Format the range and step for an error message."""
        return f"{self.values[0]:,} to {self.values[-1]:,} in steps of {self.step:,}"

    def matches_duration(self, rate: float, last_second: float) -> bool:
        """Return whether, at `rate`, the last value is within about one step of `last_second`."""
        step_seconds = self.step / rate
        tolerance_seconds = DURATION_TOLERANCE_SECONDS + max(step_seconds - 1, 0)
        error_seconds = abs(self.span / rate - last_second)
        return step_seconds <= MAX_STEP_SECONDS and error_seconds <= tolerance_seconds

    def infer_rate_from_duration(self, last_second: float | None) -> float | None:
        """Return the candidate rate at which the values end at `last_second`, or `None`."""
        if last_second is None:
            return None
        rates = [rate for rate in CANDIDATE_RATES if self.matches_duration(rate, last_second)]
        return min(rates, key=lambda rate: abs(self.span / rate - last_second), default=None)

    def infer_rate_from_step(self, last_second: float | None = None) -> float | None:
        """Return 25 for values such as 0, 25, 50 or 0, 100, 200, and otherwise `None`.

        The result is also `None` if the span suggests milliseconds, or if the values could be
        sparse seconds that end at `last_second`.
        """
        if last_second and self.span and 0 <= last_second - self.span <= self.step:
            return None
        is_on_whole_seconds = not ((self.values - self.origin) % VIDEO_FPS).any()
        is_plausible = self.step == VIDEO_FPS or self.span <= VIDEO_FPS * MAX_DURATION_SECONDS
        return VIDEO_FPS if is_on_whole_seconds and is_plausible else None

    def sample_seconds(
        self, rate: float, origin: int | None = None
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Resample to 1 fps.

        Args:
            rate: Frame numbers per second.
            origin: The number of the frame at time 0. `None` uses `self.origin`.

        Returns:
            Two arrays of equal length: the whole seconds that the values cover, and for each the
            index of the last value at or before it. Seconds inside a gap are omitted.
        """
        offsets = self.values - (self.origin if origin is None else origin)
        # The small constants absorb rounding errors at fractional rates.
        seconds = np.ceil(offsets / rate - 1e-9).astype(np.int64)
        sample_offsets = seconds * rate
        is_last_in_second = np.diff(seconds, append=seconds[-1] + 1) > 0
        is_within_step = sample_offsets - offsets < min(self.step, rate) - 1e-9
        is_before_end = sample_offsets <= offsets[-1] + 1e-6
        indices = np.flatnonzero(is_last_in_second & is_within_step & is_before_end)
        return seconds[indices], indices


def propagate_rates[Video: Hashable](
    rates: Mapping[Video, float | None],
    frame_numbers: Mapping[Video, FrameNumbers],
    last_seconds: Mapping[Video, float | None],
) -> dict[Video, float | None]:
    """Fill in unknown rates from the other videos that have the same step.

    Args:
        rates: The rate of each video, or `None` if it is unknown.
        frame_numbers: The frame numbers of each video.
        last_seconds: The last second of the videos whose duration is known.

    Returns:
        The rate of each video. It remains `None` if the other videos have no single rate, or if at
        that rate the video would end after its last second or differ greatly from them in duration.
    """

    def infer_rate(video: Video) -> float | None:
        peer_rates = {
            peer: rate
            for peer, rate in rates.items()
            if rate and frame_numbers[peer].step == frame_numbers[video].step
        }
        distinct_rates = set(peer_rates.values())
        if len(distinct_rates) != 1:
            return None
        rate = distinct_rates.pop()
        duration = frame_numbers[video].span / rate
        last_second = last_seconds.get(video)
        if last_second is not None and duration > last_second + DURATION_TOLERANCE_SECONDS:
            return None
        median_duration = np.median([frame_numbers[peer].span / rate for peer in peer_rates])
        duration_ratio = (duration + 1) / (median_duration + 1)
        return rate if 1 / MAX_DURATION_RATIO <= duration_ratio <= MAX_DURATION_RATIO else None

    return {video: rate or infer_rate(video) for video, rate in rates.items()}


def describe_unknown_rate(
    frame_numbers: FrameNumbers, last_second: float | None, duration_source: str
) -> str:
    """Return a clause for an error message, which explains why no rate was inferred.

    Args:
        frame_numbers: The numbers whose rate is unknown.
        last_second: The video's last second, if it is known.
        duration_source: Where `last_second` comes from, such as `its labels`.
    """
    span = frame_numbers.span
    if not last_second:
        return (
            f"the frame numbers {frame_numbers.describe()} could be seconds or video frames, since "
            f"they span {span:,} seconds at 1 fps and {span / VIDEO_FPS:,.0f} at {VIDEO_FPS} fps"
        )
    return (
        f"the frame numbers {frame_numbers.describe()} do not match the {last_second + 1:,.0f} "
        f"seconds of {duration_source} at 1, 5 or {VIDEO_FPS} fps, and would match at "
        f"{span / last_second:.4g} fps if the video is complete"
    )
