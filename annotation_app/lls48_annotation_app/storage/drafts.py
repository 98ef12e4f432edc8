"""Store at most one draft for each user and clip."""

from lls48_annotation_app.domain.drafts import Draft
from lls48_annotation_app.storage.database import Database


def load_draft(db: Database, user_id: int, clip_id: int) -> Draft | None:
    """Return the user's draft of a clip, if there is one."""
    query = "SELECT draft FROM drafts WHERE user_id = ? AND clip_id = ?"
    draft_json = db.fetch_value(query, user_id, clip_id)
    return Draft.model_validate_json(draft_json) if draft_json else None


def store_draft(db: Database, user_id: int, draft: Draft) -> None:
    """Insert or replace the user's draft of `draft.clip_id`."""
    db.execute(
        "REPLACE INTO drafts (user_id, clip_id, draft) VALUES (?, ?, ?)",
        (user_id, draft.clip_id, draft.model_dump_json()),
    )


def delete_draft(db: Database, user_id: int, clip_id: int) -> None:
    """Delete the user's draft of a clip, if there is one."""
    db.execute("DELETE FROM drafts WHERE user_id = ? AND clip_id = ?", (user_id, clip_id))


def rebase_drafts(db: Database, clip_id: int, revision: int) -> None:
    """Move all drafts of a clip from `revision` to the next one, so that they are not stale."""
    db.execute(
        """
        UPDATE drafts SET draft = json_set(draft, '$.revision', :revision + 1)
        WHERE clip_id = :clip_id AND json_extract(draft, '$.revision') = :revision
        """,
        {"clip_id": clip_id, "revision": revision},
    )
