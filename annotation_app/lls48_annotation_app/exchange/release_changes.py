"""Compare the final clips with earlier releases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

from lls48_annotation_app.domain.labels import LabelFormatter
from lls48_annotation_app.storage.clips import Clip
from lls48_annotation_app.storage.database import Database
from lls48_annotation_app.storage.releases import (
    find_directories_with_hidden_clips,
    load_last_released_clips,
)

type ChangeKind = Literal["added", "changed", "withdrawn"]
CHANGE_KINDS: tuple[ChangeKind, ...] = ("added", "changed", "withdrawn")


@dataclass(frozen=True, kw_only=True)
class Change:
    """A clip that was added or withdrawn, or one level of a clip whose labels changed."""

    clip_name: str
    kind: ChangeKind
    level: str = ""
    labels_before: str = ""
    labels_after: str = ""


def list_changes(db: Database, final_clips: Sequence[Clip]) -> list[Change]:
    """Return the differences between `final_clips` and the latest release, if there is one."""
    unmatched_released_clips = load_last_released_clips(db)
    formatter = LabelFormatter(db.vocabulary)
    changes = []
    for clip in final_clips:
        if clip.id not in unmatched_released_clips:
            changes.append(Change(clip_name=clip.name, kind="added"))
            continue
        _, released_labels = unmatched_released_clips.pop(clip.id)
        for level in released_labels:
            if released_labels[level] != clip.state.labels[level]:
                change = Change(
                    clip_name=clip.name,
                    kind="changed",
                    level=level,
                    labels_before=formatter.format_level(level, released_labels[level]),
                    labels_after=formatter.format_level(level, clip.state.labels[level]),
                )
                changes.append(change)
    for clip_name, _ in unmatched_released_clips.values():
        changes.append(Change(clip_name=clip_name, kind="withdrawn"))
    return changes


def count_changed_clips(changes: Sequence[Change], kind: ChangeKind) -> int:
    """Return the number of distinct clips with a change of `kind`."""
    return len({change.clip_name for change in changes if change.kind == kind})


def build_changes_table(changes: Sequence[Change]) -> pa.Table:
    """Return the table of a release's changes.csv, whose column names are a published format."""
    return pa.table(
        {
            "clip": [change.clip_name for change in changes],
            "kind": [change.kind for change in changes],
            "level": [change.level for change in changes],
            "before": [change.labels_before for change in changes],
            "after": [change.labels_after for change in changes],
        }
    )


def get_hidden_clip_warnings(db: Database) -> list[str]:
    """Return a warning for each release on disk with a clip that is now marked out of body."""
    return [
        f"{directory} contains a clip that was later marked out of body. "
        "Delete it and recall copies."
        for directory in find_directories_with_hidden_clips(db)
        if directory.exists()
    ]
