"""Frame rates and class numberings that a user specifies when they cannot be inferred."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self, override

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from lls48.errors import ConfigurationError, InputError
from lls48.schema.base import Record
from lls48.utils.serialization import read_record

NUMBERING_FILE = "numbering.json"
MIN_FPS = 0.01
MAX_FPS = 1000

FrameRate = Annotated[float, Field(ge=MIN_FPS, le=MAX_FPS)]


class ConventionError(InputError):
    """A file's frame rate or class numbering is unknown, or contradicts the dataset's."""


class NumberingConfig(Record):
    """`numbering.json` in a Cholec80 directory. A null value is inferred from the files."""

    label_fps: FrameRate | None = None
    """Frame numbers per second in the phase files."""
    image_fps: FrameRate | None = None
    """Frame numbers per second in the image file names."""
    phases: str | None = None
    """The `Renumbering` of the class numbers in the phase files, such as `4:6,6:4`."""

    @classmethod
    def from_directory(cls, root: Path) -> Self:
        """Read the file in `root`, or return the defaults if there is none."""
        path = root / NUMBERING_FILE
        return read_record(path, cls) if path.exists() else cls()


def validate_fps(fps: float | None, parameter: str) -> None:
    """Raise a `ConfigurationError` that names `parameter` if `fps` is set and out of range."""
    if fps is not None and not MIN_FPS <= fps <= MAX_FPS:
        raise ConfigurationError(
            f"{parameter}={fps:g} is outside the range {MIN_FPS} to {MAX_FPS}."
        )


@dataclass(frozen=True)
class Renumbering:
    """A mapping from a file's class numbers to the dataset's: an offset or a permutation."""

    offset: int = 0
    pairs: tuple[tuple[int, int], ...] = ()
    """(number in the file, number in the dataset). Unlisted numbers are unchanged."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse `none`, an offset such as `-1`, or a permutation such as `4:6,6:4`.

        Raises:
            ConfigurationError: If `text` has another form, or its pairs are not a permutation.
        """
        text = "".join(text.split()).lower()
        if text == "none":
            return cls()
        if re.fullmatch(r"[+-]\d{1,5}", text):
            return cls(offset=int(text))
        if not re.fullmatch(r"\d{1,5}:\d{1,5}(,\d{1,5}:\d{1,5})*", text):
            raise ConfigurationError(
                f"The renumbering {text[:60]!r} is not `none`, an offset such as -1, or "
                "FILE:DATASET pairs of class numbers such as 4:6,6:4."
            )
        pairs = [(int(source), int(target)) for source, target in re.findall(r"(\d+):(\d+)", text)]
        sources, targets = zip(*pairs, strict=True)
        if len(set(sources)) < len(pairs) or sorted(sources) != sorted(targets):
            raise ConfigurationError(
                f"The renumbering {text[:60]!r} is not a permutation. List each renumbered class "
                "once on each side of a colon, as in 4:6,6:4."
            )
        return cls(pairs=tuple(pairs))

    @override
    def __str__(self) -> str:
        if self.offset:
            return f"{self.offset:+d}"
        return ",".join(f"{source}:{target}" for source, target in self.pairs) or "none"

    def map_numbers(self, numbers: NDArray[np.int64]) -> NDArray[np.int64]:
        """Convert a file's class numbers to the dataset's. The result is not range-checked."""
        mapped_numbers = numbers + self.offset
        for source, target in self.pairs:
            mapped_numbers[numbers == source] = target
        return mapped_numbers

    def get_column_order(self, num_classes: int) -> NDArray[np.int64]:
        """Return the file's score column for each dataset class. An offset rotates the columns."""
        return np.argsort(self.map_numbers(np.arange(num_classes)) % num_classes)

    def validate(self, level: str, num_classes: int) -> None:
        """Raise `ConfigurationError` if a pair has a class number that `level` does not have."""
        if any(source >= num_classes for source, _ in self.pairs):
            raise ConfigurationError(
                f"The renumbering {self} has a {level} outside the range 0 to {num_classes - 1}."
            )
