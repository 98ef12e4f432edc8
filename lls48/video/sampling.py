"""Decode the first frame at or after each of a series of evenly spaced times, at any frame rate."""

import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import ffmpeg
import numpy as np

from lls48.errors import FileFormatError
from lls48.frames.image_io import RgbImage
from lls48.video.ffmpeg_process import (
    FilterNode,
    build_command,
    diagnose_failure,
    has_decoding_error,
)
from lls48.video.playable import PlayableOutput
from lls48.video.recording import TRUNCATION_TOLERANCE_SECONDS, Span, compute_start_times
from lls48.video.showinfo import parse_showinfo_log

TIME_EPSILON = 1e-6
"""The tolerance for rounding errors, in seconds. It is finer than any container's time base."""
INITIAL_SEEK_MARGIN_SECONDS = 3
SEEK_MARGIN_GROWTH_FACTOR = 3
MAX_LOST_SECONDS = 1
"""After a decoding error, a frame that is later than its requested time by more is rejected."""


@dataclass(frozen=True)
class FrameSample[Value]:
    """The result of transforming one sampled frame."""

    time: float
    """The frame's actual time, in seconds from the first frame of the first span."""
    value: Value


@dataclass(frozen=True, kw_only=True)
class _SpanRequest:
    """The times to sample in one span."""

    span: Span
    span_start: float
    """Seconds from the start of the first span to the start of `span`."""
    start_time: float
    """Seconds from the start of `span` to the first sample."""
    interval: float
    count: int
    playable: PlayableOutput | None


def sample_frames[Value](
    spans: Sequence[Span],
    start_time: float,
    interval: float,
    count: int,
    transform: Callable[[RgbImage], Value],
    playable: PlayableOutput | None = None,
) -> list[FrameSample[Value]]:
    """Sample the first frame at or after each time `start_time + index * interval`.

    Args:
        spans: The video. Spans are played in order, without a gap.
        start_time: Seconds from the first frame of `spans`.
        interval: Seconds between samples.
        count: The number of samples.
        transform: Called with each `[height, width, 3]` frame. Only its result stays in memory.
        playable: Receives the sampled time range, which must lie within one span.

    Returns:
        `count` samples, or fewer if the video ends first.

    Raises:
        FileFormatError: If requested frames are corrupt, or a span stops decoding before its end.
    """
    samples: list[FrameSample[Value]] = []
    for span, span_start in zip(spans, compute_start_times(spans), strict=True):
        request = _SpanRequest(
            span=span,
            span_start=span_start,
            start_time=start_time + interval * len(samples) - span_start,
            interval=interval,
            count=count - len(samples),
            playable=playable,
        )
        if not request.count or request.start_time > span.duration - TIME_EPSILON:
            continue
        span_samples = _sample_span(request, transform)
        stop_time = request.start_time + interval * len(span_samples)
        has_stopped_early = stop_time < span.duration - TRUNCATION_TOLERANCE_SECONDS
        if len(span_samples) < request.count and has_stopped_early:
            raise _create_corruption_error(span, span_start + stop_time)
        samples += span_samples
    return samples


def _sample_span[Value](
    request: _SpanRequest, transform: Callable[[RgbImage], Value]
) -> list[FrameSample[Value]]:
    span = request.span
    values, log = _seek_and_decode(request, transform)
    frames = parse_showinfo_log(log)[: len(values)]
    frame_times = np.array([frame.timestamp - span.first_timestamp for frame in frames])
    requested_times = request.start_time + request.interval * np.arange(request.count)
    frame_indices = frame_times.searchsorted(requested_times - TIME_EPSILON)
    frame_indices = frame_indices[frame_indices < len(frame_times)]
    # A gap without decoding errors is a paused recording or a variable frame rate.
    delays = frame_times[frame_indices] - requested_times[: len(frame_indices)]
    is_late = delays > MAX_LOST_SECONDS
    if is_late.any() and has_decoding_error(log):
        raise _create_corruption_error(span, request.span_start + requested_times[is_late.argmax()])
    return [
        FrameSample(round(request.span_start + frame_times[index].item(), 6), values[index])
        for index in frame_indices.tolist()
    ]


def _seek_and_decode[Value](
    request: _SpanRequest, transform: Callable[[RgbImage], Value]
) -> tuple[list[Value], bytes]:
    """Retry with earlier seek times until decoding starts at a keyframe before the first sample."""
    span = request.span
    margin = 0
    while True:
        seek_time = max(0, request.start_time - margin)
        graph = _build_filter_graph(request, seek_time)
        values, log = _decode_frames(span, graph, transform, allow_empty=bool(seek_time))
        if not seek_time:
            return values, log
        # Some containers seek to the keyframe after the requested time, or to no keyframe.
        keyframe_times = [
            frame.timestamp - span.first_timestamp
            for frame in parse_showinfo_log(log, filter_index=0)
            if frame.is_keyframe
        ]
        if keyframe_times and keyframe_times[0] <= request.start_time + TIME_EPSILON:
            return values, log
        margin = SEEK_MARGIN_GROWTH_FACTOR * margin or INITIAL_SEEK_MARGIN_SECONDS


def _build_filter_graph(request: _SpanRequest, seek_time: float) -> FilterNode:
    span = request.span
    rendering = span.rendering
    start_timestamp = span.first_timestamp + request.start_time - TIME_EPSILON
    if seek_time:
        video = span.source.select_stream(ss=f"{seek_time:.6f}", noaccurate_seek=None, threads=1)
        video = video.filter("showinfo", checksum=0)
    else:
        video = span.source.select_stream()
    video = rendering.apply_source_filters(video)
    playable_outputs = []
    if request.playable:
        branches = video.split()
        video = branches[0]
        duration = request.interval * request.count
        playable_outputs = request.playable.build_outputs(
            branches[1], rendering, start_timestamp, duration
        )

    def format_interval_index(time_variable: str) -> str:
        return f"floor(({time_variable}-({start_timestamp:.9f}))/{request.interval})"

    # In ffmpeg's expressions, `*` is a logical AND and `+` is a logical OR.
    has_started = f"gte(t,{start_timestamp:.9f})"
    is_new_interval = f"gt({format_interval_index('t')},{format_interval_index('prev_t')})"
    selected = video.filter("select", f"{has_started}*(isnan(prev_t)+{is_new_interval})")
    frame_output = rendering.convert_colors(selected.filter("showinfo", checksum=0)).output(
        "pipe:",
        fps_mode="passthrough",
        enc_time_base="1/90000",
        vframes=request.count,
        f="rawvideo",
        pix_fmt="rgb24",
        s=f"{rendering.width}x{rendering.height}",
    )
    return ffmpeg.merge_outputs(*playable_outputs, frame_output)


def _decode_frames[Value](
    span: Span, graph: FilterNode, transform: Callable[[RgbImage], Value], *, allow_empty: bool
) -> tuple[list[Value], bytes]:
    """Return the transformed frames and ffmpeg's log."""
    height = span.rendering.height
    width = span.rendering.width
    frame_bytes = height * width * 3
    command = build_command(graph, log_level="info")
    values = []
    with (
        tempfile.TemporaryFile() as log_file,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log_file) as process,
    ):
        assert process.stdout
        while len(content := process.stdout.read(frame_bytes)) == frame_bytes:
            values.append(transform(np.frombuffer(content, np.uint8).reshape(height, width, 3)))
        exit_status = process.wait()
        log_file.seek(0)
        log = log_file.read()
    if exit_status and (values or not allow_empty):
        raise diagnose_failure(span.source.path, log)
    return values, log


def _create_corruption_error(span: Span, time: float) -> FileFormatError:
    return FileFormatError(
        f"{span.source.path} is corrupt or truncated at second {time:,.0f}. Copy it again, or "
        "remove the corrupt part."
    )
