"""Determine a video file's timeline and rendering, decoding only its first frame."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from pathlib import Path
from typing import Self

from lls48.errors import FileFormatError, InputError, LimitExceededError, MissingDependencyError
from lls48.video.concatenation import STREAMING_DEMUXERS, split_concatenated_input
from lls48.video.ffmpeg_process import VideoInput, build_command, has_component, run_command
from lls48.video.probe import Packet, VideoMetadata, probe_metadata, probe_packets
from lls48.video.rendering import RENDERING_VERSION, Rendering, plan_rendering
from lls48.video.showinfo import FrameInfo, parse_showinfo_log

TRUNCATION_TOLERANCE_SECONDS = 2
"""A file that ends more than this before its declared duration is truncated."""
MAX_DURATION_HOURS = 48
MAX_FRAME_PIXELS = 8192 * 4320
TAIL_SCAN_SECONDS = 10
TRANSPORT_PACKET_SIZES = (188, 192, 204)
FINGERPRINT_BLOCK_BYTES = 2**22
_TRUNCATION_ADVICE = (
    "Copy it again, or recover the readable part with `ffmpeg -i FILE -c copy NEW.mkv`."
)


@dataclass(frozen=True, kw_only=True)
class Span:
    """A part of a file with continuous timestamps. Most files have exactly one."""

    source: VideoInput
    first_timestamp: float
    """The first frame's presentation time in seconds, on the container's clock."""
    duration: float
    frame_rate: float
    """The average frames per second."""
    rendering: Rendering
    has_outdated_rendering: bool = False
    """Whether `RENDERING_VERSION` would give other pixels than `rendering` does."""


@dataclass(frozen=True)
class Recording:
    """A video file. Its time starts at 0 at the first frame, and has no gap between spans."""

    path: Path
    spans: tuple[Span, ...]

    @classmethod
    def open(cls, path: Path, rendering_version: int = RENDERING_VERSION) -> Self:
        """Probe a video file. No file handle stays open.

        Args:
            path: The video file.
            rendering_version: The frame conversion rules, from 1 to `RENDERING_VERSION`.

        Raises:
            InputError: If `path` is not a file.
            FileFormatError: If it is not a video, is truncated or has no timestamps.
            LimitExceededError: If it exceeds `MAX_DURATION_HOURS` or `MAX_FRAME_PIXELS`.
            MissingDependencyError: If ffmpeg is missing or cannot convert its frames.
        """
        if not path.is_file():
            raise InputError(f"The video {path} does not exist, or is not a file.")
        recording = cls(path, tuple(_probe_spans(VideoInput(path), rendering_version)))
        hours = recording.duration / 3600
        if hours > MAX_DURATION_HOURS:
            raise LimitExceededError(
                f"{path} lasts {hours:,.1f} hours, which exceeds the limit of {MAX_DURATION_HOURS}."
            )
        return recording

    @property
    def duration(self) -> float:
        """The length in seconds."""
        return sum(span.duration for span in self.spans)

    @property
    def frame_rate(self) -> float:
        """The average frames per second."""
        if len(self.spans) == 1:
            return self.spans[0].frame_rate
        return sum(span.frame_rate * span.duration for span in self.spans) / self.duration

    def compute_fingerprint(self) -> tuple[str, str]:
        """Identify the file by its content, independently of its path.

        Returns:
            The SHA-256 of the first block, which a truncated copy shares, and the SHA-256 of the
            file size with the middle and last blocks.
        """
        size_bytes = self.path.stat().st_size
        remainder_digest = hashlib.sha256(str(size_bytes).encode())
        with self.path.open("rb") as file:
            head_digest = hashlib.sha256(file.read(FINGERPRINT_BLOCK_BYTES))
            for offset in (size_bytes // 2, max(0, size_bytes - FINGERPRINT_BLOCK_BYTES)):
                file.seek(offset)
                remainder_digest.update(file.read(FINGERPRINT_BLOCK_BYTES))
        return head_digest.hexdigest(), remainder_digest.hexdigest()


def compute_start_times(parts: Sequence[Span] | Sequence[Recording]) -> list[float]:
    """Return the second at which each of `parts` starts when they are played in order."""
    return [0, *accumulate(part.duration for part in parts[:-1])]


def _probe_spans(source: VideoInput, rendering_version: int) -> list[Span]:
    path = source.path
    metadata = probe_metadata(source)
    stream = metadata.stream
    if metadata.demuxer == "mpegts":
        _check_last_packet_complete(path)
    _check_frame_size(path, stream.get("width", 0), stream.get("height", 0))
    packets = probe_packets(source, metadata.demuxer, _choose_scan_start(metadata))
    if parts := split_concatenated_input(source, metadata, packets):
        return [span for part in parts for span in _probe_spans(part, rendering_version)]

    first_frame = _probe_first_frame(source)
    rendering = plan_rendering(stream, first_frame, rendering_version)
    _check_frame_size(path, rendering.width, rendering.height)
    if rendering.needs_zscale and not has_component("filters", "zscale"):
        raise MissingDependencyError(
            f"{path} is HDR or wide-gamut video, and converting its colors requires an ffmpeg "
            "with the zscale filter (libzimg). Install such a build, for example with "
            "`apt install ffmpeg`, or export the recording as BT.709."
        )
    end_timestamp = _compute_end_timestamp(path, metadata, packets)
    _check_declared_duration(path, metadata, end_timestamp)
    span = Span(
        source=source,
        first_timestamp=first_frame.timestamp,
        duration=end_timestamp - first_frame.timestamp,
        frame_rate=metadata.frame_rate,
        rendering=rendering,
        has_outdated_rendering=rendering != plan_rendering(stream, first_frame, RENDERING_VERSION),
    )
    return [span]


def _check_last_packet_complete(path: Path) -> None:
    size_bytes = path.stat().st_size
    if all(size_bytes % packet_size for packet_size in TRANSPORT_PACKET_SIZES):
        raise FileFormatError(
            f"{path} is truncated in the middle of a transport packet. {_TRUNCATION_ADVICE}"
        )


def _check_frame_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise LimitExceededError(
            f"{path} has frames of {width}×{height} pixels, which exceeds the limit of 8K."
        )


def _check_declared_duration(path: Path, metadata: VideoMetadata, end_timestamp: float) -> None:
    declared_duration = _get_declared_duration(metadata)
    if end_timestamp < declared_duration - TRUNCATION_TOLERANCE_SECONDS:
        raise FileFormatError(
            f"{path} is truncated: it declares a duration of {declared_duration:,.0f} seconds, "
            f"but ends after {end_timestamp:,.0f}. {_TRUNCATION_ADVICE}"
        )


def _probe_first_frame(source: VideoInput) -> FrameInfo:
    output = source.select_stream().filter("showinfo", checksum=0).output("-", f="null", vframes=1)
    process = run_command(build_command(output, log_level="info"), source.path)
    frames = parse_showinfo_log(process.stderr)
    if not frames:
        raise FileFormatError(f"{source.path} has no frame that can be decoded.")
    return frames[0]


def _choose_scan_start(metadata: VideoMetadata) -> float:
    """Return the time from which packets are listed: near the end, if the format has an index."""
    if metadata.demuxer in STREAMING_DEMUXERS:
        return 0
    duration = _get_declared_duration(metadata) or float(metadata.container.get("duration", 0))
    return float(metadata.stream.get("start_time", 0)) + duration - TAIL_SCAN_SECONDS


def _compute_end_timestamp(path: Path, metadata: VideoMetadata, packets: list[Packet]) -> float:
    """Return when the last packet ends. Declared durations are often absent or inconsistent."""
    # An MPEG program stream has timestamps on only some packets, so the rest are extrapolated.
    reorder_delay = 0.0
    if metadata.demuxer == "mpeg" and packets:
        first_packet = packets[0]
        if first_packet.presentation_time is not None and first_packet.decoding_time is not None:
            reorder_delay = first_packet.presentation_time - first_packet.decoding_time
    end_times = []
    decoding_end = None
    for packet in packets:
        duration = packet.duration or 1 / metadata.frame_rate
        decoding_start = decoding_end if packet.decoding_time is None else packet.decoding_time
        decoding_end = None if decoding_start is None else decoding_start + duration
        if packet.presentation_time is not None:
            end_times.append(packet.presentation_time + duration)
        if decoding_end is not None and (reorder_delay or packet.presentation_time is None):
            end_times.append(decoding_end + reorder_delay)
    if not end_times:
        raise FileFormatError(
            f"{path} has no timestamps. Remux it into a container such as MP4 or MKV."
        )
    return max(end_times)


def _get_declared_duration(metadata: VideoMetadata) -> float:
    """Return the stream's duration in seconds according to its header, or 0 if it has none."""
    stream = metadata.stream
    if metadata.demuxer == "avi" and "nb_frames" in stream:
        return float(int(stream["nb_frames"]) * Fraction(stream["time_base"]))
    if timecode := stream.get("tags", {}).get("DURATION"):  # Matroska's HH:MM:SS.fraction.
        fields = reversed(timecode.split(":"))
        return float(sum(float(field) * 60**power for power, field in enumerate(fields)))
    return float(stream.get("duration", 0))
