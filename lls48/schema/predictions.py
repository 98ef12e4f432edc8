"""The format of a prediction file."""

from collections.abc import Sequence
from typing import Literal

from pydantic import ConfigDict, Field

from lls48.schema.base import Record

SCORE_COLUMN_PATTERN = "^(triplet|step|task|phase)_[0-9]+$"


class Provenance(Record):
    """How predictions were produced. Null means not stated."""

    format_version: Literal[1] = 1
    method: str | None = None
    seed: int | None = None
    selection_rule: str | None = None
    """How the checkpoint was selected."""
    causal: bool | None = None
    """Whether each prediction used only its frame and earlier frames."""

    @classmethod
    def from_ensemble(cls, members: Sequence["Provenance"]) -> "Provenance":
        """Combine the provenance of an ensemble's `members`. It is causal only if all are."""
        if len(members) == 1:
            return members[0]
        method_names = [member.method or "unnamed" for member in members]
        selection_rules = dict.fromkeys(member.selection_rule or "not stated" for member in members)
        causal_values = {member.causal for member in members}
        is_unknown = None in causal_values and False not in causal_values
        return cls(
            method=f"ensemble of {', '.join(method_names)}",
            selection_rule="; ".join(selection_rules),
            causal=None if is_unknown else all(causal_values),
        )


class PredictionRow(Record):
    """The predictions for one frame. Scores are in the columns `triplet_0`, `triplet_1`, etc."""

    model_config = ConfigDict(
        extra="allow",
        json_schema_extra={"patternProperties": {SCORE_COLUMN_PATTERN: {"type": "number"}}},
    )

    frame_id: str
    """The image's path relative to the image directory, without its extension."""
    run: str | int | None = None
    """Distinguishes several seeds or fold models that predict the same frames."""
    fold: int | Literal["train", "validation", "test"] | None = None
    """The fold that held this frame out, or its subset of a fixed split. Evaluation checks it."""
    step: int | str | None = None
    task: int | str | None = None
    phase: int | str | None = None
    class_names: str | None = None
    """In a CSV, a JSON object such as `{"phase_0":"Preparation"}`. The rows name all classes."""


class PredictionFile(Record):
    """The content of a Parquet or CSV prediction file. Rows and columns may be in any order."""

    provenance: Provenance = Field(default_factory=Provenance)
    """Stored as JSON in the Parquet metadata, under the key `lls48`."""
    rows: tuple[PredictionRow, ...]
