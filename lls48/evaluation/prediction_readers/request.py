"""The arguments that all prediction readers share."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from lls48.data.dataset import Dataset
from lls48.evaluation.conventions import Conventions
from lls48.tables.limits import TableLimits


@dataclass(frozen=True, kw_only=True)
class ReadRequest:
    """One call of `read_predictions`."""

    path: Path
    """The file or directory to read."""
    dataset: Dataset
    split: str | None
    conventions: Conventions
    limits: TableLimits
    notes: list[str] = field(default_factory=list)
    """Readers append to this list, which becomes `Predictions.notes`."""

    @cached_property
    def video_slices(self) -> dict[str, slice]:
        """The dataset's frames by video name."""
        video_column = self.dataset.table["video"]
        return {
            video_column[frames.start].as_py(): frames
            for frames in self.dataset.get_group_slices("video")
        }
