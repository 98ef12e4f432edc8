"""Labeled frames, and the clips and procedures that contain them."""

from collections import Counter

from lls48.schema.base import Record

Label = int | tuple[int, ...] | None
"""A class index, the class indices of a multi-label level, or None if the label is missing."""


class Frame(Record):
    """One image with its labels. A null label is missing, which differs from an empty label."""

    frame_id: str
    image: str | None
    """The path relative to the dataset's image directory."""
    case: str
    """The surgical procedure. Splits assign whole cases."""
    video: str
    """The recording of the case by one camera."""
    segment: str
    """The contiguous sequence that contains this frame: a clip, or a whole video."""
    time: float
    """Seconds from the start of the video."""
    phase: Label = None
    step: Label = None
    task: Label = None
    triplet: tuple[int, ...] | None = None
    """The class indices of the visible action triplets. Empty if there is no action."""


class Clip(Record):
    """Contiguous frames of one video, in time order."""

    segment: str
    case: str
    video: str
    frames: tuple[Frame, ...]

    @property
    def step(self) -> Label:
        """The most frequent step label of the frames."""
        return Counter(frame.step for frame in self.frames).most_common(1)[0][0]

    @property
    def task(self) -> Label:
        """The most frequent task label of the frames."""
        return Counter(frame.task for frame in self.frames).most_common(1)[0][0]

    @property
    def triplets(self) -> tuple[int, ...]:
        """The sorted class indices of the triplets that occur in any frame."""
        return tuple(sorted({index for frame in self.frames for index in frame.triplet or ()}))


class Procedure(Record):
    """One case, with the clips of all its videos."""

    case: str
    clips: tuple[Clip, ...]
