"""A user's uncommitted edits of one clip."""

from typing import Annotated

from pydantic import Field, StringConstraints

from lls48.schema.base import Record
from lls48_annotation_app.domain.labels import ClipLabels

MAX_COMMENT_LENGTH = 2000

type Comment = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=MAX_COMMENT_LENGTH)
]
type RowId = Annotated[int, Field(ge=0, lt=2**63)]
"""A non-negative integer that SQLite can store."""


class Draft(Record):
    """Edited labels and a comment. Drafts are stored, so renaming a field needs a migration."""

    clip_id: RowId
    revision: RowId
    """The clip revision that the user was editing."""
    labels: ClipLabels
    comment: Comment = ""
