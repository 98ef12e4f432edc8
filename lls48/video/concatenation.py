"""Find the byte ranges of recordings that were concatenated into one file."""

import mmap
import re
from itertools import pairwise

from lls48.errors import InputError
from lls48.video.ffmpeg_process import VideoInput
from lls48.video.probe import Packet, VideoMetadata, probe_packets

STREAMING_DEMUXERS = ("mpegts", "mpeg")
"""Formats without an index, whose timestamps may restart at any packet."""
MAX_BACKWARD_STEP_SECONDS = 0.5
MAX_FORWARD_STEP_SECONDS = 10
"""A larger step is a discontinuity and not a gap, as in ffmpeg's `dts_delta_threshold`."""
NEGLIGIBLE_SECONDS = 2

# For each demuxer, a pattern in the file header, and its offset from the start of the file.
_FILE_SIGNATURES = {
    "mov": (rb"ftyp(?<=\0\0\0.ftyp)[ -~]{4}", 4),
    "matroska": (rb"\x1a\x45\xdf\xa3.{1,8}\x42\x86\x81", 0),
    "avi": (rb"RIFF.{4}AVI LIST", 0),
    "asf": (rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11\xa6\xd9\x00\xaa\x00\x62\xce\x6c", 0),
}


def split_concatenated_input(
    source: VideoInput, metadata: VideoMetadata, packets: list[Packet]
) -> list[VideoInput]:
    """Split `source` at the boundaries between concatenated recordings.

    Args:
        source: A file, or a byte range from an earlier call.
        metadata: The metadata of `source`.
        packets: All of its packets for `STREAMING_DEMUXERS`, and the last ones otherwise.

    Returns:
        Byte ranges, each of which may need to be split again. Empty if there is no boundary.
    """
    start, end = source.byte_range or (0, source.path.stat().st_size)
    offsets = [packet.byte_offset for packet in packets if packet.byte_offset is not None]
    if not offsets:
        return []

    def select_range(range_start: int, range_end: int) -> VideoInput:
        return VideoInput(source.path, (range_start, range_end), metadata.demuxer)

    if metadata.demuxer in STREAMING_DEMUXERS:
        if ranges := _find_continuous_ranges(packets, end - start, metadata.frame_rate):
            return [
                select_range(start + range_start, start + range_end)
                for range_start, range_end in ranges
            ]
        bytes_per_second = offsets[-1] / len(packets) * metadata.frame_rate
        tail_start = start + offsets[-1] + 1
        if end - tail_start <= NEGLIGIBLE_SECONDS * bytes_per_second:
            return []
        boundary = _find_next_stream(select_range(tail_start, end), metadata)
    else:
        boundary = _find_file_header(source, metadata.demuxer, start + offsets[0], end)
    return [select_range(start, boundary), select_range(boundary, end)] if boundary else []


def _find_continuous_ranges(
    packets: list[Packet], size_bytes: int, frame_rate: float
) -> list[tuple[int, int]]:
    """Return the byte ranges between timestamp discontinuities, if there are any."""
    range_starts = [(0, 0)]  # The index and byte offset of each range's first packet.
    bytes_per_second = size_bytes / len(packets) * frame_rate
    previous_time = None
    previous_offset = 0
    for index, packet in enumerate(packets):
        if packet.decoding_time is None or packet.byte_offset is None:
            continue
        time_step = 0 if previous_time is None else packet.decoding_time - previous_time
        # If unreadable bytes account for the step, data is corrupt and the clock is continuous.
        is_corrupt = packet.byte_offset - previous_offset > time_step * bytes_per_second / 4
        is_forward_jump = time_step > MAX_FORWARD_STEP_SECONDS and not is_corrupt
        if is_forward_jump or time_step < -MAX_BACKWARD_STEP_SECONDS:
            range_starts.append((index, packet.byte_offset))
        previous_time = packet.decoding_time
        previous_offset = packet.byte_offset
    if len(range_starts) == 1:
        return []

    ranges = []
    boundaries = [*range_starts, (len(packets), size_bytes)]
    for (start_index, start_offset), (end_index, end_offset) in pairwise(boundaries):
        # One corrupt timestamp makes a range of a few packets, none of which can be decoded.
        is_long = end_index - start_index > NEGLIGIBLE_SECONDS * frame_rate
        has_keyframe = any(packet.is_keyframe for packet in packets[start_index:end_index])
        if start_offset < end_offset and (is_long or has_keyframe):
            ranges.append((start_offset, end_offset))
    return ranges


def _find_next_stream(tail: VideoInput, metadata: VideoMetadata) -> int | None:
    """Return the file offset at which video continues under another stream identifier."""
    try:
        packets = probe_packets(tail, metadata.demuxer, stream_specifier="V")
    except InputError:  # The tail is padding, which holds no stream.
        return None
    if len(packets) <= metadata.frame_rate or packets[0].byte_offset is None or not tail.byte_range:
        return None
    return tail.byte_range[0] + packets[0].byte_offset


def _find_file_header(source: VideoInput, demuxer: str, start: int, end: int) -> int | None:
    """Return the file offset of the first container header between `start` and `end`."""
    if demuxer not in _FILE_SIGNATURES:
        return None
    pattern, pattern_offset = _FILE_SIGNATURES[demuxer]
    with (
        source.path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        match = re.compile(pattern, re.DOTALL).search(content, start, end)
        return match.start() - pattern_offset if match else None
