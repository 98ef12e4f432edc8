"""The name under which `lls48 clips` stores a frame's privacy flag and video file."""

import re

_CLIP_DIRECTORY_PATTERN = re.compile(r"(?P<video>VID\d+)/\d+_\d{3,}")


def get_clip_name(segment: str, image_path: str | None) -> str:
    """Return `segment`, unless it joins adjacent clips, which each have an image directory."""
    directory = (image_path or "").rpartition("/")[0]
    match = _CLIP_DIRECTORY_PATTERN.fullmatch(directory)
    return directory if match and match["video"] == segment else segment
