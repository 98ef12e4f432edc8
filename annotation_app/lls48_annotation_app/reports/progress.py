"""Counts of a project's clips, decisions and classes."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from lls48.schema import LevelName
from lls48_annotation_app.domain.clip_state import ClipStatus
from lls48_annotation_app.storage.database import Database

FINALIZED_UNCHANGED = "finalized unchanged"
"""The extra key of `count_decisions_by_user` for clips that were finalized without an edit."""


@dataclass(frozen=True, kw_only=True)
class ClassCount:
    """The number of clips that contain one class."""

    class_name: str
    labeled_clip_count: int
    final_clip_count: int


def count_statuses_by_case(db: Database) -> dict[str, Counter[ClipStatus]]:
    """Return the number of clips with each status, for each case in dataset order."""
    counts: dict[str, Counter[ClipStatus]] = defaultdict(Counter)
    rows = db.execute(
        "SELECT case_name, status, count(*) FROM clips GROUP BY case_name, status ORDER BY min(id)"
    )
    for case, status, clip_count in rows:
        counts[case][status] = clip_count
    return counts


def count_clips_without_eligible_reviewer(db: Database) -> int:
    """Count the clips that await review, but that every active reviewer has labeled."""
    query = """
        SELECT count(*) FROM clips
        WHERE status IN ('review', 'disagreement') AND NOT EXISTS (
            SELECT 1 FROM users WHERE is_active AND role != 'annotator' AND users.id NOT IN (
                SELECT value FROM clip_attributes WHERE clip_id = clips.id AND kind = 'rater'
            )
        )
    """
    return int(db.fetch_value(query))


def count_decisions_by_user(db: Database) -> dict[str, Counter[str]]:
    """Count the decisions that were not undone, by user name and action."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    rows = db.execute(
        """
        SELECT name, action, count(*),
            sum(json_extract(state_before, '$.labels') = json_extract(state_after, '$.labels'))
        FROM audit_log JOIN users ON users.id = user_id
        WHERE clip_id IS NOT NULL AND audit_log.id NOT IN (
            SELECT undone_event_id FROM audit_log WHERE undone_event_id IS NOT NULL
        )
        GROUP BY name, action
        """
    )
    for user_name, action, decision_count, unchanged_count in rows:
        counts[user_name][action] = decision_count
        if action == "finalise":
            counts[user_name][FINALIZED_UNCHANGED] = unchanged_count
    return counts


def count_clips_by_class(db: Database, level: LevelName) -> list[ClassCount]:
    """Return the counts of every class at `level`, most frequent first."""
    rows = db.execute(
        """
        SELECT value, count(*), sum(status = 'final')
        FROM clip_attributes JOIN clips ON clips.id = clip_id
        WHERE kind = ?
        GROUP BY value
        """,
        (level,),
    )
    labeled_counts: Counter[int] = Counter()
    final_counts: Counter[int] = Counter()
    for class_index, labeled_count, final_count in rows:
        labeled_counts[class_index] = labeled_count
        final_counts[class_index] = final_count
    class_counts = [
        ClassCount(
            class_name=class_name,
            labeled_clip_count=labeled_counts[class_index],
            final_clip_count=final_counts[class_index],
        )
        for class_index, class_name in enumerate(db.vocabulary.names(level))
    ]
    return sorted(class_counts, key=lambda count: count.labeled_clip_count, reverse=True)
