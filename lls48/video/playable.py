"""Encode one clip as a small MP4, with a low-resolution copy of each frame for screening."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lls48.errors import MissingDependencyError
from lls48.video.ffmpeg_process import (
    INSTALL_INSTRUCTIONS,
    FilterNode,
    format_file_url,
    has_component,
)
from lls48.video.out_of_body import SCREENING_SIZE
from lls48.video.rendering import Rendering

PLAYABLE_MAX_HEIGHT = 540
PLAYABLE_FRAME_RATE = 15
ENCODER = "libx264"


def require_encoder() -> None:
    """Raise `MissingDependencyError` unless ffmpeg has `ENCODER`."""
    if not has_component("encoders", ENCODER):
        raise MissingDependencyError(
            f"Playable clips require an ffmpeg build with the {ENCODER} encoder, which this one "
            f"lacks. {INSTALL_INSTRUCTIONS}",
            hint="To write no playable clips, pass --frames-only.",
        )


@dataclass(frozen=True)
class PlayableOutput:
    """The files that receive a playable clip while its frames are sampled."""

    video_path: Path
    preview_path: Path
    """Receives every frame of `video_path` as raw RGB, at `SCREENING_SIZE`."""

    def build_outputs(
        self, video: FilterNode, rendering: Rendering, start_time: float, duration: float
    ) -> list[FilterNode]:
        """Return the two ffmpeg outputs. Neither has the source's audio, captions or metadata.

        Args:
            video: The source stream, after `rendering.apply_source_filters`.
            rendering: The source's conversions.
            start_time: The clip's start in seconds, on the container's clock.
            duration: The clip's length in seconds.
        """
        # 4:2:0 chroma subsampling requires an even width and height.
        height = max(2, min(PLAYABLE_MAX_HEIGHT, rendering.height // 2 * 2))
        width = max(2, 2 * round(rendering.width * height / rendering.height / 2))
        frame_count = round(duration * PLAYABLE_FRAME_RATE)
        # Without a tag, a player would infer the matrix from the reduced size.
        color_matrix = "bt709" if rendering.color_matrix == "bt709" else "smpte170m"
        resized = (
            video.filter("trim", start=f"{start_time:.6f}")
            .filter("setpts", "PTS-STARTPTS")
            .filter("fps", PLAYABLE_FRAME_RATE)
            .filter("scale", width, height, flags="fast_bilinear")
            .filter("setsar", 1)
        )
        branches = (
            rendering.convert_colors(resized)
            .filter("scale", out_color_matrix=color_matrix, out_range="tv")
            .filter("format", "yuv420p")
            .filter("setparams", colorspace=color_matrix)
            .split()
        )
        video_output = branches[0].output(
            format_file_url(self.video_path),
            vframes=frame_count,
            f="mp4",
            vcodec=ENCODER,
            preset="ultrafast",
            movflags="faststart",
            map_metadata=-1,
            map_chapters=-1,
            a53cc=0,
            threads=1,
        )
        previews = branches[1].filter("scale", SCREENING_SIZE, SCREENING_SIZE, flags="neighbor")
        preview_output = previews.output(
            format_file_url(self.preview_path), vframes=frame_count, f="rawvideo", pix_fmt="rgb24"
        )
        return [video_output, preview_output]

    def read_previews(self) -> NDArray[np.uint8]:
        """Return the `[frame_count, size, size, 3]` previews, after ffmpeg has exited."""
        values = np.fromfile(self.preview_path, np.uint8)
        return values.reshape(-1, SCREENING_SIZE, SCREENING_SIZE, 3)
