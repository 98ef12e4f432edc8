"""The result of an evaluation: its scores, and the protocol that makes them comparable."""

from typing import Literal

from lls48.schema.base import Record, Sha256
from lls48.schema.predictions import Provenance
from lls48.schema.vocabulary import LevelName


class Metric(Record):
    """A score from 0 to 1. Null means undefined: no frame or class could be scored."""

    mean: float | None
    std: float | None
    """The standard deviation of `folds`, with divisor n."""
    folds: tuple[float | None, ...]
    """One value for each fold, averaged over runs. On a fixed split, one for each run."""
    std_over_runs: float | None = None
    """The standard deviation of the means of complete cross-validation runs, with divisor n."""
    interval: tuple[float, float] | None = None
    """The 95% confidence interval from a bootstrap over cases, if it was requested."""
    std_over_videos: float | None = None
    """The standard deviation over videos, with divisor n - 1, averaged over folds and runs."""
    std_over_classes: float | None = None
    """The standard deviation over classes, with divisor n - 1, averaged over folds and runs."""


class Protocol(Record):
    """The data and the metric definitions of an evaluation."""

    version: int
    """Incremented whenever a metric's definition changes."""
    dataset: str
    split: str
    levels: tuple[LevelName, ...]
    label_checksum: Sha256
    """The checksum of the frames, their labels and the split, independent of the file format."""
    folds: tuple[int, ...]
    runs: tuple[str, ...]
    std_over: Literal["folds", "runs"]
    """What the values of each metric's `folds` and `std` range over."""
    videos: int
    """The number of scored videos."""
    frames: int
    """The number of scored frames."""
    triplets: int
    """The number of triplet classes."""
    null_triplets: int
    """The number of null triplet classes. `ap_ivt` excludes them; every other AP includes them."""
    omitted_frames: tuple[str, ...] = ()
    """Frames in a video's last second that have no prediction. `label_checksum` excludes them."""


class ClassScore(Record):
    """The average precision of one class of a triplet component."""

    number: int
    """The class index."""
    name: str
    null: bool
    """Whether the class occurs only in null triplets."""
    ap: float | None
    """The mean over the folds in which the class occurs."""
    support: int
    """The number of scored frames that have the class."""
    videos: int
    """The number of scored videos that have the class."""


class VideoScore(Record):
    """The triplet score of one video."""

    video: str
    fold: int
    frames: int
    """The number of scored frames."""
    classes: int
    """The number of non-null triplet classes that occur in the video."""
    ap_ivt: float | None


class LevelClass(Record):
    """One class's scores, averaged over the videos that have it, then over runs and folds."""

    name: str
    support: int
    """The number of scored frames that have the class."""
    precision: float | None
    recall: float | None
    jaccard: float | None
    f1: float | None


class Timeline(Record):
    """The true and predicted classes of one video in the first run, at evenly spaced points."""

    video: str
    fold: int
    accuracy: float
    points: int
    """The number of points."""
    truth: tuple[tuple[int, int, int], ...]
    """The true segments, each as class index, first point and number of points."""
    predicted: tuple[tuple[int, int, int], ...]
    """The predicted segments, in the format of `truth`."""


class LevelDetails(Record):
    """The per-class scores, confusion matrix and timelines of a phase, step or task level."""

    multi_label: bool
    classes: tuple[LevelClass, ...]
    confusion: tuple[tuple[int, int, int], ...]
    """True class, predicted class and frame count, summed over runs. Empty if multi-label."""
    timelines: tuple[Timeline, ...]


class Result(Record):
    """The scores of one prediction file on one split of a dataset."""

    format_version: Literal[1] = 1
    official: bool
    """Whether the labels are the publisher's complete set, and the whole split was scored."""
    metrics: dict[str, Metric]
    """Keyed by metric name, such as `ap_ivt`."""
    notes: tuple[str, ...]
    """Why the result is unofficial, and what was excluded."""
    protocol: Protocol
    provenance: Provenance
    versions: dict[str, str]
    """The versions of the packages that computed the scores."""
    classes: dict[str, tuple[ClassScore, ...]]
    """The per-class average precision of the components `i`, `v`, `t`, `iv`, `it` and `ivt`."""
    videos: tuple[VideoScore, ...]
    levels: dict[LevelName, LevelDetails]
    """The details of each scored phase, step or task level."""
