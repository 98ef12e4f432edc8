"""The JSON that the clip screen shows one user. `static/types.js` declares its types.

Blinding is enforced here: a label that the user must not see never reaches the browser.
"""

from itertools import groupby
from typing import Any

from lls48.schema import LevelName
from lls48_annotation_app.domain.clip_state import STATUS_TITLES, UNLABELED_STATUSES
from lls48_annotation_app.domain.labels import ClipLabels, create_blank_labels, get_class_indices
from lls48_annotation_app.domain.roles import User
from lls48_annotation_app.domain.state_machine import resolve_accept_action
from lls48_annotation_app.domain.suggestions import compute_suggested_labels
from lls48_annotation_app.review.consistency_checks import get_warnings
from lls48_annotation_app.review.decisions import is_draft_stale
from lls48_annotation_app.review.queue_navigation import find_next_clips, get_cursor
from lls48_annotation_app.review.queues import Queue, count_queue_clips, list_queues
from lls48_annotation_app.storage import audit_log, clips
from lls48_annotation_app.storage.clip_attributes import load_highest_classes
from lls48_annotation_app.storage.clips import Clip
from lls48_annotation_app.storage.database import Database
from lls48_annotation_app.storage.drafts import load_draft
from lls48_annotation_app.storage.frames import find_video_file, load_frame_times
from lls48_annotation_app.storage.suggestions import load_visible_predictions
from lls48_annotation_app.storage.users import load_users

PREFETCH_CLIP_COUNT = 2
RECENT_EVENT_COUNT = 4
MAX_VERSIONS_BESIDE_SUGGESTED_EDIT = 2
"""The screen has keys for three versions."""
TIMELINE_LEVELS: tuple[LevelName, ...] = ("phase", "step", "task")

type JsonObject = dict[str, Any]


def serialize_vocabulary(db: Database) -> JsonObject:
    """Return the current `Vocabulary` of `static/types.js`."""
    vocabulary = db.vocabulary
    levels = [
        {
            "name": level,
            "class_names": vocabulary.names(level),
            "is_multi_label": vocabulary.is_multi_label(level),
        }
        for level in vocabulary.levels
    ]
    components = {}
    if actions := vocabulary.actions:
        components = {
            "instrument": actions.instruments,
            "verb": actions.verbs,
            "target": actions.targets,
        }
    return {"version": db.vocabulary_version, "levels": levels, "triplet_components": components}


def serialize_view(db: Database, user: User, queue: Queue, clip_id: int | None) -> JsonObject:
    """Return the `View` of `static/types.js`. Without a clip, it offers the other queues."""
    view: JsonObject = {
        "vocabulary_version": db.vocabulary_version,
        "user_id": user.id,
        "queue": _serialize_queue(db, user, queue),
        "other_queues": [],
        "clip": None,
    }
    if clip_id is None:
        view["other_queues"] = [
            _serialize_queue(db, user, other_queue)
            for other_queue in list_queues(db, user)
            if other_queue != queue
        ]
    else:
        view["clip"] = _serialize_clip(db, user, queue, clips.load_clip(db, clip_id))
    return view


def _serialize_queue(db: Database, user: User, queue: Queue) -> JsonObject:
    clip_count = count_queue_clips(db, user, queue)
    return {"name": queue.name, "title": queue.title, "clip_count": clip_count}


def _serialize_clip(db: Database, user: User, queue: Queue, clip: Clip) -> JsonObject:
    state = clip.state
    cursor = get_cursor(db, queue, clip.id)
    next_clip_ids = find_next_clips(db, user, queue, cursor, PREFETCH_CLIP_COUNT)
    frame_times = load_frame_times(db, clip.id)
    predictions = load_visible_predictions(db, clip.id, state)
    events = audit_log.list_events(db, user, clip_id=clip.id, limit=RECENT_EVENT_COUNT)
    return {
        "id": clip.id,
        "name": clip.name,
        "revision": clip.revision,
        "cursor": cursor,
        "status": state.status,
        "status_title": STATUS_TITLES[state.status],
        "frames": [{"id": row_id, "time": time} for row_id, time in frame_times.items()],
        "labels": _get_visible_labels(user, clip, is_user_blinded=state.is_blinded),
        "draft": _serialize_draft(db, user, clip),
        "accept_action": resolve_accept_action(state, user),
        "can_return": user.has_role("reviewer") and state.status not in UNLABELED_STATUSES,
        "versions": [] if state.is_blinded else _serialize_versions(db, clip),
        "suggestion": compute_suggested_labels(predictions, db.vocabulary) or None,
        "reasons": _list_reasons(db, queue, clip),
        "has_video": find_video_file(db, clip.id) is not None,
        "events": [_serialize_event(event) for event in events],
        "neighbors": [_serialize_neighbor(db, user, clip, offset) for offset in (-1, 1)],
        "timeline": _serialize_timeline(db, user, clip),
        "prefetch_frame_ids": [
            row_id for clip_id in next_clip_ids for row_id in load_frame_times(db, clip_id)
        ],
    }


def _get_visible_labels(user: User, clip: Clip, *, is_user_blinded: bool) -> ClipLabels:
    """Return the labels to show. A user who is labeling blind sees only their own, of any clip."""
    user_labels = clip.state.get_rater_labels(user.id)
    if is_user_blinded or clip.state.is_blinded:
        return user_labels or create_blank_labels(clip.state.labels)
    if user_labels and clip.state.status == "disagreement":
        return user_labels
    return clip.state.labels


def _serialize_draft(db: Database, user: User, clip: Clip) -> JsonObject | None:
    draft = load_draft(db, user.id, clip.id)
    if draft is None:
        return None
    return draft.model_dump() | {"is_stale": is_draft_stale(clip, draft)}


def _serialize_event(event: audit_log.AuditEvent) -> JsonObject:
    return {
        "created_at": event.created_at,
        "user_name": event.user_name,
        "action": event.action,
        "comment": event.comment,
    }


def _serialize_versions(db: Database, clip: Clip) -> list[JsonObject]:
    """Return the annotations, the imported labels and any suggested edit, for comparison."""
    state = clip.state
    users = load_users(db)
    versions = [
        {"title": users[annotation.rater_id].name, "labels": annotation.labels}
        for annotation in state.annotations
    ]
    if state.imported_labels:
        versions.append({"title": "Imported", "labels": state.imported_labels})
    if not state.suggested_edits:
        return versions
    if not versions:
        versions.append({"title": "Saved", "labels": state.labels})
    suggested_versions = [
        {"title": f"{users[edit.rater_id].name}'s idea", "labels": edit.labels}
        for edit in state.suggested_edits
    ]
    return versions[:MAX_VERSIONS_BESIDE_SUGGESTED_EDIT] + suggested_versions


def _list_reasons(db: Database, queue: Queue, clip: Clip) -> list[str]:
    """Return the sentences that explain why the clip needs attention."""
    state = clip.state
    reasons = []
    if clip.privacy_flag is not None:
        reasons.append(f"Possibly out of body: {clip.privacy_flag}. If it is, press O.")
    if state.is_blinded:
        reasons.append("Two people label this clip without seeing any label but their own.")
        return reasons
    for user_id in state.unsure_user_ids:
        reasons.append(f"{load_users(db)[user_id].name} is unsure.")
    if state.status == "disagreement":
        reasons.append("The raters differ. A reviewer who is neither of them decides.")
    if state.status == "returned":
        reasons.append(f"Returned: {audit_log.find_return_comment(db, clip.id)}")
    for warnings in get_warnings(db, clip, include_label_error=queue.shows_label_error).values():
        reasons.extend(warnings)
    return reasons


def _serialize_neighbor(db: Database, user: User, clip: Clip, offset: int) -> JsonObject | None:
    neighbor = clips.find_neighbor(db, clip, offset)
    if neighbor is None:
        return None
    row_ids = list(load_frame_times(db, neighbor.id))
    return {
        "id": neighbor.id,
        "name": neighbor.name,
        "thumbnail_frame_id": row_ids[len(row_ids) // 2],
        "labels": _get_visible_labels(user, neighbor, is_user_blinded=clip.state.is_blinded),
    }


def _serialize_timeline(db: Database, user: User, clip: Clip) -> JsonObject:
    """Return each workflow level of the clip's video, run-length encoded over its clips."""
    clip_ids = clips.load_video_clip_ids(db, clip.video)
    is_blinded = clip.state.is_blinded
    rated_clips = clips.list_rated_clips(db, user.id, clip_ids) if is_blinded else []
    segments_by_level = {}
    for level in TIMELINE_LEVELS:
        if level not in clip.state.labels:
            continue
        if is_blinded:
            classes_by_clip = _get_rated_classes(user, rated_clips, level)
        else:
            classes_by_clip = load_highest_classes(db, level, clip_ids)
        segments_by_level[level] = [
            [class_index, len(list(group))]
            for class_index, group in groupby(map(classes_by_clip.get, clip_ids))
        ]
    return {
        "first_clip_id": clip_ids.start,
        "clip_count": len(clip_ids),
        "levels": segments_by_level,
    }


def _get_rated_classes(user: User, rated_clips: list[Clip], level: LevelName) -> dict[int, int]:
    """Return the highest class index in the user's own annotation of each clip, by clip ID."""
    classes_by_clip = {}
    for clip in rated_clips:
        labels = _get_visible_labels(user, clip, is_user_blinded=True)
        if class_indices := get_class_indices(labels[level]):
            classes_by_clip[clip.id] = max(class_indices)
    return classes_by_clip
