"""The times at which frames are sampled from a video."""

from pydantic import PositiveFloat, PositiveInt

from lls48.schema.base import Record


class Sampling(Record):
    """A regular sampling of a video, either continuous or in clips."""

    step: PositiveFloat = 1
    """Seconds between consecutive frames."""
    clips: tuple[PositiveInt, PositiveFloat] | None = None
    """Frames per clip, and seconds between the starts of clips. Null if continuous."""
