"""The target size and the interpolation filter for resizing frames."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self, cast, get_args

from lls48.errors import ConfigurationError

ResizeFilter = Literal["bilinear", "area"]
"""OpenCV's filters. Bilinear does not antialias, and is what the released weights expect."""

FrameSize = int | str | tuple[int, int]
"""The side of a square, `"HxW"` or `(height, width)`, in pixels."""

DEFAULT_SIDE = 224
MAX_SIDE = 4096

_SIZE_PATTERN = re.compile(r"\s*(\d{1,9})\s*(?:[xX×]\s*(\d{1,9})\s*)?")


@dataclass(frozen=True)
class ResizeSpec:
    """How frames are resized. `str(spec)` is the name of its directory in a frame store.

    Raises:
        ConfigurationError: If a side is not from 1 to `MAX_SIDE`, or `filter` is unknown.
    """

    height: int
    width: int
    filter: ResizeFilter = "bilinear"

    def __post_init__(self) -> None:
        if not (0 < self.height <= MAX_SIDE and 0 < self.width <= MAX_SIDE):
            raise ConfigurationError(
                f"size is {self.height}x{self.width}, but each side must be from 1 to {MAX_SIDE} "
                "pixels."
            )
        if self.filter not in get_args(ResizeFilter):
            raise ConfigurationError(
                f"filter must be {' or '.join(get_args(ResizeFilter))}, not {self.filter!r}."
            )

    def __str__(self) -> str:
        return f"{self.height}x{self.width}-{self.filter}"

    @classmethod
    def from_size(cls, size: FrameSize, filter: str = "bilinear") -> Self:
        """Parse `size`, such as `224`, `"256x448"` or `(256, 448)`."""
        resize_filter = cast(ResizeFilter, filter)
        if isinstance(size, tuple | list):
            return cls(*size, resize_filter)
        match = _SIZE_PATTERN.fullmatch(str(size))
        if not match:
            raise ConfigurationError(
                f"{size!r} is not a size. Specify one side, as in 224, or height by width, as in "
                "256x448."
            )
        return cls(int(match[1]), int(match[2] or match[1]), resize_filter)

    @classmethod
    def from_sizes(cls, sizes: Sequence[FrameSize] | None, filter: str = "bilinear") -> list[Self]:
        """Parse `sizes` and remove duplicates. No sizes means `DEFAULT_SIDE`."""
        return list(dict.fromkeys(cls.from_size(size, filter) for size in sizes or [DEFAULT_SIDE]))

    @property
    def shape(self) -> tuple[int, int, int]:
        """The array shape of a resized RGB frame."""
        return self.height, self.width, 3

    @property
    def byte_count(self) -> int:
        """The size in bytes of a resized RGB frame."""
        return self.height * self.width * 3
