"""Move through a queue by keyset pagination, and save each user's position."""

import math
import time

from lls48_annotation_app.domain.roles import User
from lls48_annotation_app.review.queues import QUEUES, Queue, list_queues
from lls48_annotation_app.storage.database import Database

CASE_CLAIM_SECONDS = 300
"""How long other users avoid a case after somebody has opened one of its clips."""

type QueueCursor = tuple[float, int]
"""A clip's sort key and ID, which remain a valid position after the clip has left the queue."""

_START_CURSOR: QueueCursor = (-math.inf, 0)
_IS_CASE_UNCLAIMED = """case_name NOT IN (
    SELECT case_name FROM queue_cursors JOIN clips ON clips.id = clip_id
    WHERE user_id != :user_id AND updated_at > :claim_cutoff AND queue_name = :queue_name
)"""


def get_cursor(db: Database, queue: Queue, clip_id: int) -> QueueCursor:
    """Return the position of a clip in `queue`."""
    sort_key = db.fetch_value(f"SELECT {queue.sort_key or 0} FROM clips WHERE id = ?", clip_id)
    return sort_key, clip_id


def find_next_clips(
    db: Database,
    user: User,
    queue: Queue,
    cursor: QueueCursor | None,
    limit: int = 1,
    *,
    reverse: bool = False,
) -> list[int]:
    """Find the clips that follow a position in a queue.

    Args:
        db: An open transaction.
        user: The user whose view of the queue is searched.
        queue: The queue.
        cursor: The position, or `None` for the start of the queue.
        limit: The maximum number of clips.
        reverse: Search backward. Only a forward search wraps around at the end of the queue.

    Returns:
        Clip IDs, nearest first.
    """
    sort_key, clip_id = cursor or _START_CURSOR
    operator = "<" if reverse else ">"
    direction = "DESC" if reverse else "ASC"
    is_past_cursor = f"id {operator} :clip_id"
    order = f"id {direction}"
    if queue.sort_key:
        is_past_cursor = f"({queue.sort_key}, id) {operator} (:sort_key, :clip_id)"
        order = f"{queue.sort_key} {direction}, id {direction}"

    # The first scope that contains a clip is used.
    scopes = [is_past_cursor] if reverse else [is_past_cursor, "id != :clip_id"]
    if queue.avoids_claimed_cases and not reverse:
        scopes = [f"{scope} AND {_IS_CASE_UNCLAIMED}" for scope in scopes] + scopes
    parameters = {
        "user_id": user.id,
        "queue_name": queue.name,
        "sort_key": sort_key,
        "clip_id": clip_id,
        "claim_cutoff": time.time() - CASE_CLAIM_SECONDS,
        "limit": limit,
    }
    for scope in scopes:
        query = f"""
            SELECT id FROM clips WHERE {scope} AND ({queue.condition}) ORDER BY {order} LIMIT :limit
        """
        if rows := db.execute(query, parameters).fetchall():
            return [row["id"] for row in rows]
    return []


def save_cursor(db: Database, user: User, queue: Queue, clip_id: int) -> None:
    """Record the clip that `user` has opened, which also claims its case."""
    db.execute(
        "REPLACE INTO queue_cursors (user_id, queue_name, clip_id, updated_at) VALUES (?, ?, ?, ?)",
        (user.id, queue.name, clip_id, time.time()),
    )


def delete_cursor(db: Database, user: User) -> None:
    """Delete the saved position of `user`."""
    db.execute("DELETE FROM queue_cursors WHERE user_id = ?", (user.id,))


def resume_queue(
    db: Database, user: User, requested_queue: Queue | None = None
) -> tuple[Queue, int | None]:
    """Choose the queue and the clip to show when `user` opens the clip screen.

    Returns:
        The saved position, unless it is in another queue than `requested_queue`. Otherwise the
        first clip of `requested_queue`, or of the first queue that has one. The clip ID is `None`
        if there is no clip.
    """
    candidate_queues = [requested_queue] if requested_queue else list_queues(db, user)
    saved_cursor = db.execute(
        """
        SELECT queue_name, clip_id FROM queue_cursors JOIN clips ON clips.id = clip_id
        WHERE user_id = ? AND status != 'hidden'
        """,
        (user.id,),
    ).fetchone()
    if saved_cursor and QUEUES.get(saved_cursor["queue_name"]) in candidate_queues:
        return QUEUES[saved_cursor["queue_name"]], saved_cursor["clip_id"]
    for queue in candidate_queues:
        if clip_ids := find_next_clips(db, user, queue, cursor=None):
            return queue, clip_ids[0]
    return candidate_queues[-1], None
