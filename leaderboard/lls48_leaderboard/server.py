"""Serve a board's site, and accept uploads from teams at `POST /submissions`.

An error response is `{"error": message}`. It never includes an error's command-line `hint`.
"""

import asyncio
import logging
import socket
import tempfile
from collections import Counter
from http import HTTPStatus
from pathlib import Path

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from lls48.errors import InputError, StorageError
from lls48.utils.hashing import FileSignature, get_file_signature
from lls48.utils.serialization import format_validation_error
from lls48.utils.server_address import ServerAddress
from lls48.utils.storage_errors import attribute_write_errors, describe_os_error
from lls48_leaderboard.board import Board
from lls48_leaderboard.errors import CorruptBoardError, FileTooLargeError, QuotaExceededError
from lls48_leaderboard.rankings import build_submission_response
from lls48_leaderboard.schema import SubmissionMetadata
from lls48_leaderboard.site import INDEX_PAGE, Site
from lls48_leaderboard.submissions import Clock, check_file_size, get_utc_now, submit_predictions
from lls48_leaderboard.teams import authenticate_team

logger = logging.getLogger(__name__)

MAX_CONCURRENT_UPLOADS_PER_TEAM = 32
"""Received files wait on disk, because one is scored at a time."""
UPLOAD_TIMEOUT_SECONDS = 1800
SHUTDOWN_TIMEOUT_SECONDS = 5
_GZIP_MAGIC = b"\x1f\x8b"
_SITE_SOURCE_PATTERNS = ("*.json", "tracks/*/*.json", "tracks/*/entries/*.json")
_MEDIA_TYPES = {".html": "text/html", ".json": "application/json", ".csv": "text/csv"}
_PAGE_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cache-Control": "no-cache",
}


def create_app(board: Board, address: ServerAddress, *, clock: Clock = get_utc_now) -> Starlette:
    """Create the ASGI application. It reads the board again for each request.

    Args:
        board: The board to serve.
        address: Determines which `Host` and `Origin` headers are accepted.
        clock: Gives the time of entries and the day of quotas.
    """
    service = _BoardService(board.directory.resolve(), address, clock)
    routes = [
        Route("/submissions", service.handle_upload, methods=["POST"]),
        Route("/{path:path}", service.handle_page_request),
    ]
    return Starlette(routes=routes, exception_handlers={CorruptBoardError: _handle_corrupt_board})


def run_server(app: Starlette, listener: socket.socket) -> None:
    """Serve `app` on a listening socket until the process is interrupted."""
    config = uvicorn.Config(
        app, log_level="warning", timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS
    )
    uvicorn.Server(config).run([listener])


class _BoardService:
    def __init__(self, board_directory: Path, address: ServerAddress, clock: Clock) -> None:
        self._board_directory = board_directory
        self._address = address
        self._clock = clock
        self._scoring_lock = asyncio.Lock()
        self._active_upload_counts = Counter[str]()
        self._site_cache: tuple[dict[Path, FileSignature], Site] | None = None

    def handle_page_request(self, request: Request) -> Response:
        if not self._is_request_allowed(request):
            message = f"Open the board at {self._address.url}."
            return _create_error_response(message, HTTPStatus.FORBIDDEN)
        site = self._load_site()
        path = request.path_params["path"] or INDEX_PAGE
        if path not in site.list_paths():
            return _create_error_response("There is no such page.", HTTPStatus.NOT_FOUND)
        media_type = _MEDIA_TYPES.get(Path(path).suffix, "text/plain")
        return Response(site.render_page(path), headers=_PAGE_HEADERS, media_type=media_type)

    async def handle_upload(self, request: Request) -> Response:
        board = Board(self._board_directory)
        token = request.headers.get("authorization", "").removeprefix("Bearer ").strip()
        team = authenticate_team(board, token)
        if not self._is_request_allowed(request) or team is None:
            message = "The token is not valid for this board. Ask the organizer for your team's."
            return _create_error_response(message, HTTPStatus.UNAUTHORIZED)
        if self._active_upload_counts[team] >= MAX_CONCURRENT_UPLOADS_PER_TEAM:
            message = (
                f"Your team has {MAX_CONCURRENT_UPLOADS_PER_TEAM} uploads in progress, which is "
                "the limit. Wait for them to finish."
            )
            return _create_error_response(message, HTTPStatus.TOO_MANY_REQUESTS)

        self._active_upload_counts[team] += 1
        try:
            return await self._accept_upload(request, board, team)
        except CorruptBoardError:
            raise  # `_handle_corrupt_board` responds for all routes.
        except QuotaExceededError as error:
            return _create_error_response(str(error), HTTPStatus.TOO_MANY_REQUESTS)
        except FileTooLargeError as error:
            return _create_error_response(str(error), HTTPStatus.CONTENT_TOO_LARGE)
        except ClientDisconnect, TimeoutError:
            return _create_error_response("The upload did not finish.", HTTPStatus.REQUEST_TIMEOUT)
        except (StorageError, OSError) as error:
            return _handle_storage_error(error)
        except InputError as error:
            return _create_error_response(str(error), HTTPStatus.BAD_REQUEST)
        except ValidationError as error:
            message = f"The submission's metadata is not valid: {format_validation_error(error)}."
            return _create_error_response(message, HTTPStatus.BAD_REQUEST)
        finally:
            self._active_upload_counts[team] -= 1

    async def _accept_upload(self, request: Request, board: Board, team: str) -> Response:
        metadata = _parse_metadata(request.query_params, team)
        track = board.get_track(request.query_params.get("track"))
        with tempfile.TemporaryDirectory() as temporary_directory:
            path = await _receive_file(request, board, Path(temporary_directory))
            async with self._scoring_lock:
                entry, is_new = await run_in_threadpool(
                    submit_predictions,
                    board,
                    track,
                    path,
                    metadata,
                    is_upload=True,
                    clock=self._clock,
                )
        site = await run_in_threadpool(self._load_site)
        response = build_submission_response(site.tables, track, entry, is_new=is_new)
        status = HTTPStatus.CREATED if is_new else HTTPStatus.OK
        return JSONResponse(response.model_dump(mode="json"), status)

    def _load_site(self) -> Site:
        """Return the site, ranking again only if any process has changed a file of the board."""
        signatures = {
            path: get_file_signature(path)
            for pattern in _SITE_SOURCE_PATTERNS
            for path in self._board_directory.glob(pattern)
        }
        if self._site_cache:
            cached_signatures, site = self._site_cache
            if cached_signatures == signatures:
                return site
        site = Site(Board(self._board_directory), accepts_uploads=True)
        self._site_cache = (signatures, site)
        return site

    def _is_request_allowed(self, request: Request) -> bool:
        headers = request.headers
        return self._address.is_request_allowed(headers.get("host"), headers.get("origin"))


def _parse_metadata(query: QueryParams, team: str) -> SubmissionMetadata:
    """Validate the query's parameters, which are the stored keys. Empty values are omitted."""
    fields = {key: value for key, value in query.items() if value and key not in ("track", "links")}
    links = [link for value in query.getlist("links") for link in value.split()]
    return SubmissionMetadata.model_validate(
        fields | {"team": team, "links": links}, by_alias=True, by_name=False
    )


async def _receive_file(request: Request, board: Board, directory: Path) -> Path:
    """Stream the request's body to a file in `directory`, within the size and time limits."""
    check_file_size(board, int(request.headers.get("content-length", 0)))
    path = directory / "upload"
    async with asyncio.timeout(UPLOAD_TIMEOUT_SECONDS):
        with attribute_write_errors(directory.parent), path.open("w+b") as file:
            async for chunk in request.stream():
                check_file_size(board, file.tell() + len(chunk))
                file.write(chunk)
            file.seek(0)
            is_gzip = file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
    return path.rename(path.with_suffix(".gz")) if is_gzip else path


def _handle_storage_error(error: StorageError | OSError) -> Response:
    """Log the details, which include the server's paths, and send only the cause."""
    if isinstance(error, OSError):
        logger.error("Cannot store an upload: %s", describe_os_error(error))
        cause = f": {error.strerror}"
    else:
        logger.error("Cannot store an upload: %s", error)
        cause = ""
    return _create_error_response(
        f"The board's server cannot store the file{cause}. Tell the organizer. This upload does "
        "not count against your quota.",
        HTTPStatus.INSUFFICIENT_STORAGE,
    )


def _handle_corrupt_board(request: Request, error: Exception) -> Response:
    logger.error("Cannot read the board: %s", error)
    return _create_error_response(
        "The board's server cannot read its own files. Tell the organizer.",
        HTTPStatus.INTERNAL_SERVER_ERROR,
    )


def _create_error_response(message: str, status: HTTPStatus) -> Response:
    return JSONResponse({"error": message}, status)
