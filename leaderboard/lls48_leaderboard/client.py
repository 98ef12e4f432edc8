"""Upload a submission to a board's server."""

import re
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

import requests

from lls48.errors import ConfigurationError, InputError, NetworkError
from lls48.evaluation.prediction_readers import resolve_prediction_path
from lls48.utils.http_session import create_session, describe_connection_error, raise_if_permanent
from lls48.utils.serialization import parse_record
from lls48.utils.server_address import is_loopback
from lls48_leaderboard.schema import SubmissionMetadata, SubmissionResponse

CONNECT_TIMEOUT_SECONDS = 30
RESPONSE_TIMEOUT_SECONDS = 900
"""Includes the time that the server takes to score this file and those before it."""
_RETRY_ADVICE = "Try again: the same file is never counted twice."


def upload_submission(
    url: str, token: str, path: Path, metadata: SubmissionMetadata, track_name: str | None = None
) -> SubmissionResponse:
    """Upload a prediction file, and wait for its ranks.

    Args:
        url: The address of the board, or of one of its top-level pages.
        token: The team's token. The server takes the team's name from it, not from `metadata`.
        path: A prediction file, or a run's directory.
        metadata: The submitter's declarations.
        track_name: A prefix of a track's name, if the board has several.

    Raises:
        ConfigurationError: If `url` is unencrypted and not loopback, or `token` is malformed.
        NetworkError: If no board responds.
        InputError: If the board rejects the file. The message includes the server's, unchanged.
    """
    url_parts = urlsplit(url)
    path = resolve_prediction_path(path)
    if url_parts.scheme == "http" and not is_loopback(url_parts.hostname or ""):
        raise ConfigurationError(f"{url} is not encrypted, and would expose the token. Use https.")
    if path.is_dir():
        raise InputError(
            f"{path} is a directory. A board's server accepts one Parquet or CSV file."
        )
    if not token.strip().isalnum() or not token.isascii():
        raise ConfigurationError(
            "A board's server requires the team's token, which is missing or malformed.",
            hint="Set LLS48_TOKEN, or pass --token.",
        )
    try:
        with path.open("rb") as file, create_session() as session:
            response = session.post(
                re.sub(r"(/\w+\.html|/)*$", "/submissions", url, count=1),
                data=file,
                params=metadata.model_dump(exclude={"team"}) | {"track": track_name},
                headers={"Authorization": f"Bearer {token.strip()}"},
                auth=lambda request: request,  # Otherwise a .netrc entry would replace the token.
                timeout=(CONNECT_TIMEOUT_SECONDS, RESPONSE_TIMEOUT_SECONDS),
                allow_redirects=False,
            )
    except requests.RequestException as error:
        raise_if_permanent(error, url_parts.hostname)
        raise NetworkError(
            f"No board responded at {url} ({describe_connection_error(error)}). {_RETRY_ADVICE}"
        ) from None
    return _parse_response(response, url, path)


def _parse_response(response: requests.Response, url: str, path: Path) -> SubmissionResponse:
    try:
        body = response.json()
    except requests.JSONDecodeError:
        body = None
    is_from_board = isinstance(body, dict) and ("id" if response.ok else "error") in body
    if not is_from_board:
        advice = f"Check the URL. {_RETRY_ADVICE}"
        if response.status_code == HTTPStatus.CONTENT_TOO_LARGE:
            advice = "Ask the organizer to raise the proxy's limit on request size."
        raise NetworkError(
            f"No board responded at {url}: a proxy or another server sent "
            f"{response.status_code} {response.reason}. {advice}"
        )
    if not response.ok:
        raise InputError(f"The board rejected {path.name}: {body['error']}")
    return parse_record(response.content, SubmissionResponse, f"The response from {url}")
