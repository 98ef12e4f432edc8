"""Paired differences between the scores of prediction files, on a scale of 0 to 1."""

from typing import Literal

from lls48.schema.base import Record
from lls48.schema.vocabulary import LevelName


class Estimate(Record):
    """A score or a difference of scores, with its bootstrap uncertainty."""

    value: float | None
    interval: tuple[float, float] | None
    """The 95% confidence interval. Null if there is only one case."""
    p: float | None = None
    """The two-sided p-value of a difference, not corrected for multiple comparisons."""


class ClassChange(Record):
    """One class's score in both files: average precision for a triplet, otherwise Jaccard."""

    name: str
    support: int
    baseline: float
    other: float


class Difference(Record):
    """The scores of the file `other` minus those of the file `baseline`."""

    baseline: str
    other: str
    metrics: dict[str, Estimate]
    gained: tuple[ClassChange, ...]
    """The classes whose score increased most."""
    lost: tuple[ClassChange, ...]
    """The classes whose score decreased most."""


class LevelComparison(Record):
    """The scores and differences at one label level."""

    folds: tuple[int, ...]
    cases: int
    """The number of cases."""
    within_folds: bool
    """Whether cases were resampled within each fold. False if a fold has fewer than three."""
    scores: dict[str, dict[str, Estimate]]
    """Keyed by file, then by metric."""
    differences: tuple[Difference, ...]


class Comparison(Record):
    """The result of comparing prediction files with a paired bootstrap over cases."""

    format_version: Literal[1] = 1
    dataset: str
    split: str
    resamples: int
    """The number of bootstrap resamples."""
    seed: int
    levels: dict[LevelName, LevelComparison]
    notes: tuple[str, ...]
