"""Choose and apply the color, aspect ratio and deinterlacing filters that a player applies."""

from dataclasses import dataclass, field
from typing import Any

from lls48.video.ffmpeg_process import FilterNode
from lls48.video.showinfo import FrameInfo

RENDERING_VERSION = 2
"""Stored beside extracted frames, so that frames of different versions are never mixed.

Version 1 applies no correction: it keeps fields, pixel shape, primaries and transfer function,
and takes an untagged matrix as BT.601.
"""

HDR_TRANSFERS = ("smpte2084", "arib-std-b67")
WIDE_PRIMARIES = ("bt2020", "smpte431", "smpte432")
REFERENCE_WHITE_NITS = 203
"""The HDR luminance that corresponds to SDR white, by ITU-R BT.2408."""
PEAK_NITS = 1000
_UNTAGGED = (None, "unknown", "reserved")
_FIELD_ORDERS = {"tt": "tff", "tb": "tff", "bb": "bff", "bt": "bff"}


@dataclass(frozen=True, kw_only=True)
class Rendering:
    """The conversions of one stream's frames for display. Equal instances give equal pixels."""

    width: int
    height: int
    color_matrix: str | None
    """The YCbCr matrix, by ffmpeg's name. `None` is ffmpeg's default, BT.601."""
    should_deinterlace: bool = field(default=False, compare=False)
    """Whether frames that are flagged as interlaced are deinterlaced."""
    is_interlaced: bool = False
    """Whether the stream starts with interlaced frames."""
    field_order: str | None = None
    """`tff` or `bff`, if the container declares interlacing and the frames do not."""
    wide_primaries: str | None = None
    hdr_transfer: str | None = None

    @property
    def needs_zscale(self) -> bool:
        """Whether `convert_colors` uses the zscale filter, which some ffmpeg builds lack."""
        return bool(self.wide_primaries or self.hdr_transfer)

    def apply_source_filters(self, video: FilterNode) -> FilterNode:
        """Tag and deinterlace `video`. No frame may be dropped or resized before this."""
        if self.color_matrix:
            video = video.filter("setparams", colorspace=self.color_matrix)
        if self.field_order:
            video = video.filter("setfield", self.field_order)
        if self.should_deinterlace:
            video = video.filter("bwdif", mode="send_frame", deint="interlaced")
        return video

    def convert_colors(self, video: FilterNode) -> FilterNode:
        """Convert wide-gamut or HDR `video` to BT.709 RGB. Other video is unchanged."""
        if not self.needs_zscale:
            return video
        video = (
            video.filter(
                "setparams",
                color_primaries=self.wide_primaries or "bt709",
                color_trc=self.hdr_transfer or "bt709",
            )
            .filter("zscale", transfer="linear", npl=REFERENCE_WHITE_NITS)
            .filter("format", "gbrpf32le")
            .filter("zscale", primaries="bt709")
        )
        if self.hdr_transfer:
            # The Mobius curve is linear up to `param`, so only highlights are compressed.
            relative_peak = PEAK_NITS / REFERENCE_WHITE_NITS
            video = video.filter("tonemap", "mobius", param=0.5, peak=relative_peak, desat=0)
        return video.filter("zscale", transfer="bt709").filter("format", "gbrp")


def plan_rendering(stream: dict[str, Any], first_frame: FrameInfo, version: int) -> Rendering:
    """Choose the conversions for a stream.

    Args:
        stream: ffprobe's description of the stream.
        first_frame: Its first decoded frame.
        version: The rules to apply, from 1 to `RENDERING_VERSION`.
    """
    matrix = None if stream.get("color_space") in _UNTAGGED else stream["color_space"]
    if version == 1:
        return Rendering(width=first_frame.width, height=first_frame.height, color_matrix=matrix)

    transfer = stream.get("color_transfer")
    hdr_transfer = transfer if transfer in HDR_TRANSFERS else None
    primaries = stream.get("color_primaries")
    if primaries in _UNTAGGED and (hdr_transfer or matrix == "bt2020nc"):
        primaries = "bt2020"
    is_ycbcr = stream.get("pix_fmt", "").startswith(("yu", "uy", "nv", "p0"))
    if matrix is None and is_ycbcr:
        is_high_definition = stream["width"] >= 1280 or stream["height"] > 576
        if primaries == "bt2020":
            matrix = "bt2020nc"
        elif is_high_definition or primaries in WIDE_PRIMARIES:
            matrix = "bt709"
    field_order = _FIELD_ORDERS.get(stream.get("field_order", ""))
    return Rendering(
        width=max(1, round(first_frame.width * first_frame.pixel_aspect_ratio)),
        height=first_frame.height,
        color_matrix=matrix,
        should_deinterlace=True,
        is_interlaced=first_frame.is_interlaced or field_order is not None,
        field_order=None if first_frame.is_interlaced else field_order,
        wide_primaries=primaries if primaries in WIDE_PRIMARIES else None,
        hdr_transfer=hdr_transfer,
    )
