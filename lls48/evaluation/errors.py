"""The errors that are specific to evaluation."""

from typing import Self

from lls48.datasets.parsing.conventions import ConventionError, Renumbering
from lls48.errors import InputError
from lls48.schema import LevelName


class PredictionMismatchError(InputError):
    """Predictions do not match the dataset's frames, classes or folds."""


class ClassNumberingError(ConventionError):
    """Predictions number a level's classes differently from the dataset.

    Attributes:
        renumber_entries: The alternative values of `renumber` that resolve the error, such as
            `phase=4:6,6:4`, with the most likely first.
    """

    renumber_entries: tuple[str, ...] = ()

    @classmethod
    def from_renumbering(
        cls, message: str, level: LevelName, renumbering: Renumbering, *, is_estimated: bool = False
    ) -> Self:
        """Create an error that suggests `renumbering` and, if `is_estimated`, its override."""
        entries = [f"{level}={renumbering}"]
        if is_estimated:
            entries.append(f"{level}={Renumbering()}")
        return cls._from_entries(message, entries)

    def with_file_position(self, position: int) -> Self:
        """Restrict the suggestions to the file at the one-based `position` in a comparison."""
        if not self.renumber_entries:
            return self
        entries = [f"{position}:{entry}" for entry in self.renumber_entries]
        return self._from_entries(str(self), entries)

    @classmethod
    def _from_entries(cls, message: str, entries: list[str]) -> Self:
        hint = f"To apply that mapping, pass --renumber {entries[0]}."
        for entry in entries[1:]:
            hint += f" If the class numbers are correct, pass --renumber {entry}."
        error = cls(message, hint=hint)
        error.renumber_entries = tuple(entries)
        return error
