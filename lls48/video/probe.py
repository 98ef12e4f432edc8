"""Read a video's stream properties and packet timestamps with ffprobe, without decoding."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from lls48.errors import FileFormatError, InputError
from lls48.video.ffmpeg_process import VideoInput, require_ffmpeg, run_command

DEFAULT_FRAME_RATE = 25


class Packet(NamedTuple):
    """One compressed frame. Times are in seconds, and `None` if the container omits them."""

    presentation_time: float | None
    decoding_time: float | None
    duration: float | None
    byte_offset: int | None
    is_keyframe: bool


@dataclass(frozen=True)
class VideoMetadata:
    """ffprobe's descriptions of the first video stream and of its container."""

    stream: dict[str, Any]
    container: dict[str, Any]

    @property
    def demuxer(self) -> str:
        """ffmpeg's name for the container format."""
        return str(self.container["format_name"]).partition(",")[0]

    @property
    def frame_rate(self) -> float:
        """The average frames per second, or `DEFAULT_FRAME_RATE` if the stream declares none."""
        numerator, _, denominator = self.stream.get("avg_frame_rate", "0/0").partition("/")
        return int(numerator) / max(int(denominator), 1) or DEFAULT_FRAME_RATE


def probe_metadata(source: VideoInput) -> VideoMetadata:
    """Read the metadata of the first video stream of `source`.

    Raises:
        FileFormatError: If `source` is not a media file, or has no video stream.
    """
    options = ["-show_streams", "-show_format", "-of", "json"]
    report = json.loads(_run_ffprobe(source, "V:0", options))
    if not report.get("streams"):
        raise FileFormatError(f"{source.path} has no video stream.")
    return VideoMetadata(stream=report["streams"][0], container=report["format"])


def probe_packets(
    source: VideoInput, demuxer: str, start_time: float = 0, stream_specifier: str = "V:0"
) -> list[Packet]:
    """List packets in file order.

    Args:
        source: The video to read.
        demuxer: Its container format, from `VideoMetadata.demuxer`.
        start_time: The timestamp to seek to. If seeking fails, all packets are listed.
        stream_specifier: The streams to include, in ffmpeg's syntax.
    """
    options = ["-show_entries", "packet=pts_time,dts_time,duration_time,pos,flags", "-of", "csv"]
    if demuxer == "mpegts":
        # By default, ffprobe treats 64 kB of corrupt data as the end of the file.
        options += ["-resync_size", str(2**31 - 1)]
    if start_time > 0:
        seek_options = [*options, "-read_intervals", f"{start_time}%"]
        with suppress(InputError):
            if packets := _parse_packets(_run_ffprobe(source, stream_specifier, seek_options)):
                return packets
    return _parse_packets(_run_ffprobe(source, stream_specifier, options))


def _parse_packets(report: str) -> list[Packet]:
    packets = []
    for line in report.splitlines():
        if line.startswith("packet,"):
            _, *times, offset, flags = line.split(",")[:6]
            pts, dts, duration = (None if time == "N/A" else float(time) for time in times)
            byte_offset = None if offset == "N/A" else int(offset)
            packets.append(Packet(pts, dts, duration, byte_offset, is_keyframe="K" in flags))
    return packets


def _run_ffprobe(source: VideoInput, stream_specifier: str, options: list[str]) -> str:
    require_ffmpeg()
    command = ["ffprobe", "-v", "error", "-select_streams", stream_specifier, *options]
    for name, value in source.options.items():
        command += [f"-{name}", value]
    return run_command([*command, source.url], source.path).stdout.decode(errors="replace")
