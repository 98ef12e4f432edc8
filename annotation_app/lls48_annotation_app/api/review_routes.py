"""The JSON endpoints of the clip screen. A key press costs one request and no Streamlit rerun."""

import logging
from collections.abc import Callable
from http import HTTPStatus
from typing import Any, Literal

from pydantic import FiniteFloat, ValidationError, model_validator
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from lls48.errors import InputError
from lls48.schema.base import Record
from lls48.utils.serialization import format_validation_error
from lls48.utils.storage_errors import describe_os_error
from lls48_annotation_app.api.serializers import JsonObject, serialize_view, serialize_vocabulary
from lls48_annotation_app.domain.drafts import Draft, RowId
from lls48_annotation_app.domain.errors import PermissionDeniedError, RevisionConflictError
from lls48_annotation_app.domain.roles import User
from lls48_annotation_app.domain.state_machine import Choice
from lls48_annotation_app.review import decisions, proposals, queue_navigation
from lls48_annotation_app.review.queues import Queue, get_queue
from lls48_annotation_app.storage.clips import load_clip
from lls48_annotation_app.storage.migrations import upgrade_draft
from lls48_annotation_app.storage.project import Project

logger = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 256 * 1024


class OpenRequest(Record):
    """A queue and a clip. For either one that is omitted, `resume_queue` chooses."""

    queue: str | None = None
    clip_id: RowId | None = None


class MoveRequest(Record):
    """A position in a queue, and the direction in which to move from it."""

    queue: str
    cursor: tuple[FiniteFloat, RowId] | None = None
    direction: Literal["next", "previous"] = "next"


class DecisionRequest(MoveRequest):
    """A decision on the clip at `cursor`."""

    choice: Choice
    draft: Draft


class DraftRequest(Draft):
    """A draft to autosave, which a browser tab may have kept from before a server upgrade."""

    @model_validator(mode="before")
    @classmethod
    def _upgrade_keys(cls, document: Any) -> Any:
        return upgrade_draft(document) if isinstance(document, dict) else document


def handle_open(project: Project, user: User, request: OpenRequest) -> JsonObject:
    """Return the view of the requested clip, or of the user's saved position."""
    requested_queue = get_queue(request.queue, user) if request.queue else None
    with project.begin_read() as db:
        queue, resumed_clip_id = queue_navigation.resume_queue(db, user, requested_queue)
    return _navigate_to_clip(project, user, queue, request.clip_id or resumed_clip_id)


def handle_move(project: Project, user: User, request: MoveRequest) -> JsonObject:
    """Return the view of the next or the previous clip in the queue."""
    queue = get_queue(request.queue, user)
    clip_id = _find_adjacent_clip(project, user, queue, request)
    if clip_id is None:
        raise InputError(f"There is no {request.direction} clip in this queue.")
    return _navigate_to_clip(project, user, queue, clip_id)


def handle_decision(project: Project, user: User, request: DecisionRequest) -> JsonObject:
    """Store a decision, and return the next clip's view or, after a conflict, the same clip's."""
    queue = get_queue(request.queue, user)
    try:
        action = decisions.submit_decision(
            project,
            user,
            request.choice,
            request.draft,
            include_label_error=queue.shows_label_error,
        )
    except RevisionConflictError:
        return _navigate_to_clip(project, user, queue, request.draft.clip_id)
    next_clip_id = _find_adjacent_clip(project, user, queue, request)
    return _navigate_to_clip(project, user, queue, next_clip_id) | {"completed_action": action}


def handle_undo(project: Project, user: User, request: MoveRequest) -> JsonObject:
    """Undo the user's last decision, and return the view of its clip unless that is now hidden."""
    queue = get_queue(request.queue, user)
    clip_id = decisions.undo_last_decision(project, user)
    with project.begin_read() as db:
        is_hidden = load_clip(db, clip_id).state.status == "hidden"
    open_request = OpenRequest(queue=queue.name, clip_id=None if is_hidden else clip_id)
    return handle_open(project, user, open_request)


def handle_discard(project: Project, user: User, request: OpenRequest) -> JsonObject:
    """Delete the user's draft of a clip, and return the view of that clip."""
    if request.clip_id is not None:
        decisions.discard_draft(project, user, request.clip_id)
    return handle_open(project, user, request)


def handle_vocabulary(project: Project, user: User, request: Record) -> JsonObject:
    """Return the current vocabulary."""
    with project.begin_read() as db:
        return serialize_vocabulary(db)


def create_routes(project: Project) -> list[Route]:
    """Return a POST route at `/review/<name>` for each endpoint."""
    return [
        _create_route(project, "open", OpenRequest, handle_open),
        _create_route(project, "move", MoveRequest, handle_move),
        _create_route(project, "decide", DecisionRequest, handle_decision),
        _create_route(project, "undo", MoveRequest, handle_undo),
        _create_route(project, "draft", DraftRequest, decisions.save_draft),
        _create_route(project, "discard", OpenRequest, handle_discard),
        _create_route(project, "propose", proposals.Proposal, proposals.submit_proposal),
        _create_route(project, "vocabulary", Record, handle_vocabulary),
    ]


def _create_route[Body: Record](
    project: Project,
    name: str,
    body_model: type[Body],
    handler: Callable[[Project, User, Body], JsonObject | None],
) -> Route:
    """Wrap `handler` with request validation, a worker thread and JSON error responses."""

    async def handle_request(request: Request) -> Response:
        try:
            body = body_model.model_validate_json(await request.body())
            result = await run_in_threadpool(handler, project, request.state.user, body)
        except ValidationError as error:
            message = (
                f"The request is not valid: {format_validation_error(error)}. "
                "If the server was upgraded, reload the page."
            )
            return JSONResponse({"error": message}, HTTPStatus.BAD_REQUEST)
        except PermissionDeniedError as error:
            return JSONResponse({"error": str(error)}, HTTPStatus.FORBIDDEN)
        except InputError as error:
            return JSONResponse({"error": str(error)}, HTTPStatus.BAD_REQUEST)
        except OSError as error:
            logger.error("Error: %s", describe_os_error(error))
            message = f"The server cannot save: {error.strerror}. Tell its operator."
            return JSONResponse({"error": message}, HTTPStatus.INSUFFICIENT_STORAGE)
        return JSONResponse(result or {})

    path = f"/review/{name}"
    return Route(path, handle_request, methods=["POST"], max_body_size=MAX_REQUEST_BYTES)


def _find_adjacent_clip(
    project: Project, user: User, queue: Queue, request: MoveRequest
) -> int | None:
    with project.begin_read() as db:
        clip_ids = queue_navigation.find_next_clips(
            db, user, queue, request.cursor, reverse=request.direction == "previous"
        )
    return clip_ids[0] if clip_ids else None


def _navigate_to_clip(
    project: Project, user: User, queue: Queue, clip_id: int | None
) -> JsonObject:
    """Save the user's cursor and return the view. A `clip_id` of `None` is the queue's end."""
    with project.begin_write() as db:
        if clip_id is None:
            queue_navigation.delete_cursor(db, user)
        elif load_clip(db, clip_id).state.status == "hidden":
            raise InputError(f"Clip {clip_id} is marked out of body, so it cannot be shown.")
        else:
            queue_navigation.save_cursor(db, user, queue, clip_id)
    with project.begin_read() as db:
        return serialize_view(db, user, queue, clip_id)
