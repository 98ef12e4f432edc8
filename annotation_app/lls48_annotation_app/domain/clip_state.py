"""The review state of one clip.

The append-only audit log stores these records as JSON, so their stored keys and the values of
`ClipStatus` never change.
"""

from typing import Annotated, Literal, Self

from lls48.errors import ConfigurationError
from lls48_annotation_app.domain.labels import (
    ClipLabels,
    create_blank_labels,
    get_incomplete_levels,
    is_blank,
)
from lls48_annotation_app.domain.stored_record import StoredRecord, stored_as

type ClipStatus = Literal["label", "blind", "returned", "review", "disagreement", "final", "hidden"]
STATUS_TITLES: dict[ClipStatus, str] = {
    "label": "To label",
    "blind": "Blind labelling",
    "returned": "Returned",
    "review": "To review",
    "disagreement": "Disagreement",
    "final": "Final",
    "hidden": "Out of body",
}
UNLABELED_STATUSES: tuple[ClipStatus, ...] = ("label", "blind")


class Annotation(StoredRecord):
    """One rater's labels of a clip."""

    rater_id: Annotated[int, stored_as("rater")]
    labels: ClipLabels


class ClipState(StoredRecord):
    """Everything about a clip that a decision can change."""

    status: Annotated[ClipStatus, stored_as("stage")]
    labels: ClipLabels
    """The consensus labels: blank during blind labeling, and missing where the raters differ."""
    imported_labels: Annotated[ClipLabels | None, stored_as("imported")] = None
    """The source dataset's labels, if it had any."""
    annotations: Annotated[tuple[Annotation, ...], stored_as("passes")] = ()
    """The latest annotation of each rater."""
    unsure_user_ids: Annotated[tuple[int, ...], stored_as("unsure")] = ()
    suggested_edits: Annotated[tuple[Annotation, ...], stored_as("advice")] = ()
    """The edited labels of the last user who returned the clip or marked it unsure."""
    finalizer_id: Annotated[int | None, stored_as("finaliser")] = None
    acknowledged_checks: Annotated[tuple[str, ...], stored_as("checked")] = ()
    """The consistency checks whose warnings were shown when the clip was finalized."""
    status_before_hiding: Annotated[ClipStatus | None, stored_as("hidden_from")] = None

    @classmethod
    def from_imported_labels(cls, labels: ClipLabels, *, is_blind: bool) -> Self:
        """Create a clip's initial state. With `is_blind`, two raters label it independently."""
        imported_labels = None if is_blank(labels) else labels
        status: ClipStatus = "label" if get_incomplete_levels(labels) else "review"
        if is_blind:
            status = "blind"
            labels = create_blank_labels(labels)
        return cls(status=status, labels=labels, imported_labels=imported_labels)

    @property
    def is_blinded(self) -> bool:
        """Whether a blind annotation is pending, so that each user may see only their own."""
        return "blind" in (self.status, self.status_before_hiding)

    @property
    def has_disagreement(self) -> bool:
        """Whether any two annotations differ."""
        return any(
            annotation.labels != self.annotations[0].labels for annotation in self.annotations
        )

    def get_rater_labels(self, user_id: int | None) -> ClipLabels | None:
        """Return the labels that the user submitted, if any."""
        for annotation in self.annotations:
            if annotation.rater_id == user_id:
                return annotation.labels
        return None

    def replace(self, **changes: object) -> Self:
        """Return a copy with the given fields replaced."""
        return self.model_copy(update=changes)

    def clear_unsure(self, user_id: int) -> Self:
        """Return a copy in which the user has not marked the clip unsure."""
        return self.replace(unsure_user_ids=tuple(set(self.unsure_user_ids) - {user_id}))


def check_blind_fraction(blind_fraction: float) -> None:
    """Raise `ConfigurationError` unless the fraction of clips to label blind is from 0 to 1."""
    if not 0 <= blind_fraction <= 1:
        raise ConfigurationError(
            f"blind_fraction must be from 0 to 1, such as 0.1, got {blind_fraction:g}."
        )
