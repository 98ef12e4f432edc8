"""The JSON documents that a board stores and publishes.

Other programs read these documents, so their keys never change. A field whose Python name differs
from its key declares the key as an alias.
"""

from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, PositiveInt, StringConstraints

from lls48.schema import LevelName, Result
from lls48.schema.base import Record, RelativePath, Sha256

MAX_TEXT_LENGTH = 500
_PRINTABLE_PATTERN = r"^[^\p{Cc}\p{Cf}]*$"

DisplayName = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=100, pattern=_PRINTABLE_PATTERN
    ),
]
ShortText = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, max_length=MAX_TEXT_LENGTH, pattern=_PRINTABLE_PATTERN
    ),
]
WebUrl = Annotated[
    str, StringConstraints(max_length=MAX_TEXT_LENGTH, pattern=r"^https?://[^\s\p{C}]+$")
]


class _AliasedRecord(Record):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)


class BoardConfig(_AliasedRecord):
    """`board.json`, which the organizer may edit."""

    format_version: Literal[1] = 1
    title: DisplayName = "Leaderboard"
    is_sealed: Annotated[bool, Field(alias="sealed")] = False
    """Whether the labels are secret, and only rounded main scores are published."""
    daily_quota: PositiveInt = 5
    """The number of accepted uploads for each team and UTC day."""
    max_megabytes: Annotated[int, Field(ge=1, le=2048)] = 256
    """The size limit of a submitted file, also after decompression."""

    @property
    def max_bytes(self) -> int:
        """`max_megabytes` in bytes."""
        return self.max_megabytes * 10**6


class TeamRegistry(_AliasedRecord):
    """`private/teams.json`."""

    format_version: Literal[1] = 1
    token_hash_by_team: Annotated[dict[str, str], Field(alias="teams")]


class TrackRecord(_AliasedRecord):
    """`tracks/NAME/track.json`: one version of the labels, with its split and metric protocol."""

    dataset_name: Annotated[str, Field(alias="dataset")]
    split: str
    folds: tuple[int, ...]
    """The folds that have labeled test frames at any level."""
    folds_by_level: Annotated[dict[LevelName, tuple[int, ...]], Field(alias="level_folds")]
    """The folds that have labeled test frames at each level."""
    protocol_version: Annotated[int, Field(alias="protocol")]
    unofficial_reason: Annotated[str | None, Field(alias="unofficial")]
    label_checksum: Sha256
    salt: str
    """A sealed board publishes only a salted checksum, so that guessed labels cannot be tested."""
    replaced_by: str | None = None
    """The name of the track that has corrected labels."""


class SubmissionMetadata(_AliasedRecord):
    """What a submitter declares about a method. `None` means not declared."""

    name: DisplayName
    team: DisplayName | None = None
    links: Annotated[tuple[WebUrl, ...], Field(max_length=5)] = ()
    is_causal: Annotated[bool | None, Field(alias="causal")] = None
    extra_data: ShortText | None = None
    """Training data other than the dataset, or `none`."""
    is_ensemble: Annotated[bool | None, Field(alias="ensemble")] = None
    selection_rule: Annotated[ShortText | None, Field(alias="selection")] = None
    """How the checkpoint was selected."""


class BootstrapScores(_AliasedRecord):
    """A level's main score on the resamples that all entries of a ranking table share."""

    standard_error_scale: Annotated[float | None, Field(alias="widening")]
    degrees_of_freedom: Annotated[int, Field(alias="freedom")]
    scores: tuple[float | None, ...]


class Entry(_AliasedRecord):
    """`tracks/NAME/entries/SHA256.json`: an accepted submission and its result on one track."""

    format_version: Literal[1] = 1
    sha256: Sha256
    file_path: Annotated[RelativePath, Field(alias="file")]
    """The submitted file, relative to the board's directory."""
    submitted_at: Annotated[datetime, Field(alias="submitted")]
    is_upload: Annotated[bool, Field(alias="uploaded")]
    """Whether it came through the server, and so counts against the team's quota."""
    metadata: Annotated[SubmissionMetadata, Field(alias="declaration")]
    result: Result
    bootstrap_by_level: Annotated[dict[LevelName, BootstrapScores], Field(alias="resampled")]


class RankingRow(_AliasedRecord):
    """One entry in a `RankingTable`. A sealed board leaves the fields after `score` unset."""

    id: str
    rank: int
    metadata: Annotated[SubmissionMetadata, Field(alias="declaration")]
    submission_date: Annotated[date, Field(alias="submitted")]
    score: float | None
    confidence_interval: Annotated[tuple[float, float] | None, Field(alias="interval")] = None
    secondary_metrics: Annotated[dict[str, float | None], Field(alias="others")] = {}  # noqa: RUF012 (pydantic copies it)
    is_tied_with_next: Annotated[bool | None, Field(alias="tied_with_next")] = None
    """Whether the paired difference from the next row is not statistically significant."""
    rank_interval: Annotated[tuple[int, int] | None, Field(alias="ranks")] = None
    """The range of its rank in 95% of resamples."""
    top_rank_probability: Annotated[float | None, Field(alias="chance_of_first")] = None


class RankingTable(_AliasedRecord):
    """The entries that are comparable with each other, in `leaderboard.json`."""

    id: str
    track_name: Annotated[str, Field(alias="track")]
    dataset_name: Annotated[str, Field(alias="dataset")]
    split: str
    level: LevelName
    folds: tuple[int, ...] | None
    """`None` for the whole split."""
    metric: str
    label_checksum: Annotated[str, Field(alias="labels")]
    """Salted on a sealed board."""
    unofficial_reason: Annotated[str | None, Field(alias="unofficial")]
    is_replaced: Annotated[bool, Field(alias="replaced")]
    """Whether the track's labels have since been corrected."""
    rows: tuple[RankingRow, ...]
    omitted_frame_count: int = 0
    """The number of frames in the videos' last seconds that every entry of this table lacks."""


class RankSummary(_AliasedRecord):
    """An entry's position in one ranking table."""

    metric: str
    score: float | None
    rank: int
    entry_count: Annotated[int, Field(alias="entries")]


class SubmissionResponse(_AliasedRecord):
    """Everything that a submitter is told about an accepted file."""

    id: str
    name: str
    is_new: Annotated[bool, Field(alias="new")]
    """False if the track already had the same file."""
    ranks: Annotated[tuple[RankSummary, ...], Field(alias="places")]
