"""Parse exact frame timestamps and properties from the log of ffmpeg's showinfo filter."""

import re
from collections import defaultdict
from dataclasses import dataclass

_LOG_LINE = re.compile(
    rb"^\[Parsed_showinfo_(?P<filter>\d+) @ \w+\] (?:config in time_base: (?P<time_base>\d+/\d+)"
    rb"|n: *\d+ pts: *(?P<pts>-?\d+) .* sar:(?P<sar>\d+/\d+) s:(?P<width>\d+)x(?P<height>\d+) "
    rb"i:(?P<scan>\w) iskey:(?P<is_keyframe>\d))",
    re.MULTILINE,
)


@dataclass(frozen=True, kw_only=True)
class FrameInfo:
    """The properties of one decoded frame."""

    timestamp: float
    """The presentation time in seconds, on the container's clock."""
    width: int
    height: int
    is_keyframe: bool
    is_interlaced: bool
    pixel_aspect_ratio: float


def parse_showinfo_log(log: bytes, filter_index: int = -1) -> list[FrameInfo]:
    """Return the frames that passed through one showinfo filter.

    Args:
        log: ffmpeg's standard error, at log level `info`.
        filter_index: An index into the graph's showinfo filters, in graph order.
    """
    frames_by_filter: dict[int, list[FrameInfo]] = defaultdict(list)
    time_base_by_filter = {}
    for line in _LOG_LINE.finditer(log):
        filter_id = int(line["filter"])
        if line["time_base"]:
            time_base_by_filter[filter_id] = tuple(map(int, line["time_base"].split(b"/")))
            continue
        numerator, denominator = time_base_by_filter[filter_id]
        pixel_width, pixel_height = map(int, line["sar"].split(b"/"))
        frame = FrameInfo(
            timestamp=int(line["pts"]) * numerator / denominator,
            width=int(line["width"]),
            height=int(line["height"]),
            is_keyframe=line["is_keyframe"] == b"1",
            is_interlaced=line["scan"] != b"P",
            pixel_aspect_ratio=pixel_width / pixel_height if pixel_width and pixel_height else 1,
        )
        frames_by_filter[filter_id].append(frame)
    if not time_base_by_filter:
        return []
    return frames_by_filter[sorted(time_base_by_filter)[filter_index]]
