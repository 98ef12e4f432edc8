"""Download one file over HTTP, with resumption, retries and checksum verification."""

import logging
import re
import threading
from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

import requests
import urllib3

from lls48.download.assets import AssetFile
from lls48.errors import NetworkError
from lls48.utils.hashing import hash_file
from lls48.utils.http_session import create_session, describe_connection_error, raise_if_permanent
from lls48.utils.progress import ProgressCallback
from lls48.utils.storage_errors import attribute_write_errors
from lls48.utils.text import format_byte_count

logger = logging.getLogger(__name__)

RETRY_POLICY = urllib3.Retry(
    total=5,
    status_forcelist={
        HTTPStatus.FORBIDDEN,
        HTTPStatus.REQUEST_TIMEOUT,
        HTTPStatus.TOO_MANY_REQUESTS,
        *range(500, 600),
    },
    backoff_factor=0.5,
)
"""Applies to consecutive requests that receive no new bytes.

`FileDownload` applies it, instead of mounting it on the session. The session would repeat only the
last request of a redirect, whose signed URL can expire, and its waits could not be cancelled.
"""
MAX_FORBIDDEN_RETRIES = 2
"""For a 403 without `Retry-After`, which may be a rate limit but is usually permanent."""
MAX_RETRY_AFTER_SECONDS = 3600
MAX_CHECKSUM_MISMATCHES = 3
GET_TIMEOUT_SECONDS = 30
HEAD_TIMEOUT_SECONDS = 10
MAX_FILE_BYTES = 64 * 2**30

_CHUNK_BYTES = 2**20
_HEADERS = {"Accept-Encoding": "identity"}  # Range offsets must refer to the uncompressed file.
_CONTENT_RANGE = re.compile(r"bytes (?P<start>\d+)-\d+/(?P<size>\d+|\*)")


class DownloadCancelledError(Exception):
    """Another file's download failed, or the user interrupted the process."""


class _RetryableError(Exception):
    """A request failed in a way that a retry may resolve."""

    def __init__(
        self, reason: str, *, status: int | None = None, retry_after_seconds: float | None = None
    ) -> None:
        super().__init__(reason)
        self.status = status
        self.retry_after_seconds = retry_after_seconds


def fetch_content_length(url: str) -> int | None:
    """Return the size in bytes from a HEAD request, or `None` if it is unavailable."""
    try:
        with create_session() as session:
            response = session.head(
                url, headers=_HEADERS, timeout=HEAD_TIMEOUT_SECONDS, allow_redirects=True
            )
        return int(response.headers["Content-Length"]) if response.ok else None
    except (requests.RequestException, KeyError, ValueError):
        return None  # The download reports the error, if it persists.


def get_downloaded_size(path: Path) -> int:
    """Return the size in bytes of a partial download, which may not exist yet."""
    return path.stat().st_size if path.exists() else 0


class FileDownload:
    """The download of one file. It resumes from any bytes that are already at `path`.

    Args:
        asset_file: The file, whose location is a URL.
        path: The destination. It is left in place if the download fails.
        advance_progress: Receives each change in the size of `path`, which can be negative.
        cancel_event: Cancels the download when it is set, also during a wait.
    """

    def __init__(
        self,
        asset_file: AssetFile,
        path: Path,
        advance_progress: ProgressCallback,
        cancel_event: threading.Event,
    ) -> None:
        self._asset_file = asset_file
        self._path = path
        self._advance_progress = advance_progress
        self._cancel_event = cancel_event
        self._url = str(asset_file.location)
        self._description = f"{asset_file.name} from {urlsplit(self._url).hostname}"

    def run(self) -> None:
        """Download until `path` has the expected checksum.

        Raises:
            NetworkError: If a failure is permanent, or persists through all retries.
            DownloadCancelledError: If `cancel_event` is set.
        """
        self._path.parent.mkdir(parents=True, exist_ok=True)
        if self._has_expected_checksum():
            return
        for _ in range(MAX_CHECKSUM_MISMATCHES):
            self._download_with_retries()
            if self._has_expected_checksum():
                return
            self._discard_partial_file()
        raise NetworkError(
            f"{self._description} had the wrong checksum in {MAX_CHECKSUM_MISMATCHES} downloads, "
            "and was not installed. The server's file is corrupt, or is another version.",
            hint="Pass another source with --from.",
        )

    def _has_expected_checksum(self) -> bool:
        return self._path.exists() and hash_file(self._path) == self._asset_file.sha256

    def _discard_partial_file(self) -> None:
        self._advance_progress(-get_downloaded_size(self._path))
        self._path.unlink(missing_ok=True)

    def _download_with_retries(self) -> None:
        """Repeat requests until the body is complete. Progress resets the retry count."""
        retry = RETRY_POLICY
        max_downloaded_size = get_downloaded_size(self._path)
        while True:
            try:
                return self._attempt_request()
            except _RetryableError as error:
                downloaded_size = get_downloaded_size(self._path)
                if downloaded_size > max_downloaded_size:
                    max_downloaded_size = downloaded_size
                    retry = RETRY_POLICY
                else:
                    retry = self._increment_retry(retry, error)
                delay_seconds = max(error.retry_after_seconds or 0, retry.get_backoff_time())
                if error.retry_after_seconds:
                    delay = _format_delay(delay_seconds)
                    logger.info("%s: %s. Retrying in %s.", self._asset_file.name, error, delay)
            if self._cancel_event.wait(delay_seconds):
                raise DownloadCancelledError

    def _increment_retry(self, retry: urllib3.Retry, error: _RetryableError) -> urllib3.Retry:
        """Count a failure against `retry`, and raise `NetworkError` if no retry should follow."""
        is_forbidden = error.status == HTTPStatus.FORBIDDEN and error.retry_after_seconds is None
        if is_forbidden and len(retry.history) >= MAX_FORBIDDEN_RETRIES:
            raise self._create_status_error(str(error)) from None
        if (error.retry_after_seconds or 0) <= MAX_RETRY_AFTER_SECONDS:
            with suppress(urllib3.exceptions.MaxRetryError):
                return retry.increment("GET", self._url)
        message = f"The download of {self._description} failed: {error}."
        if error.retry_after_seconds:
            message += f" The server allows a retry in {_format_delay(error.retry_after_seconds)}."
        raise NetworkError(f"{message} Repeating the download resumes it.") from None

    def _attempt_request(self) -> None:
        """Send one request, and classify its exceptions as permanent or retryable."""
        try:
            with attribute_write_errors(self._path):
                self._request_remaining_bytes()
        except (requests.exceptions.InvalidURL, requests.TooManyRedirects) as error:
            raise NetworkError(
                f"Cannot download {self._asset_file.name}: {error}.", hint="Check --from."
            ) from None
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            # After a redirect, the request that failed is to another host.
            url = getattr(getattr(error, "request", None), "url", None) or self._url
            raise_if_permanent(error, urlsplit(url).hostname)
            raise _RetryableError(
                f"connection error ({describe_connection_error(error)})"
            ) from None

    def _request_remaining_bytes(self) -> None:
        offset = get_downloaded_size(self._path)
        headers = _HEADERS | ({"Range": f"bytes={offset}-"} if offset else {})
        with (
            create_session() as session,
            session.get(
                self._url, headers=headers, stream=True, timeout=GET_TIMEOUT_SECONDS
            ) as response,
        ):
            if offset and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return  # No bytes remain, so the checksum decides whether the file is complete.
            self._check_status(response)
            body_offset, file_size = _parse_body_range(response)
            if body_offset > offset:
                self._discard_partial_file()
                raise _RetryableError(f"the response starts at byte {body_offset}, not {offset}")
            # A server that ignores `Range` starts at byte 0 again.
            self._advance_progress(body_offset - offset)
            size = self._write_body(response, body_offset)
        if file_size is not None and size < file_size:
            raise _RetryableError(f"the connection closed after {size:,} of {file_size:,} bytes")

    def _check_status(self, response: requests.Response) -> None:
        status = response.status_code
        if status in (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT):
            return
        reason = f"HTTP {status} {response.reason}"
        if not RETRY_POLICY.is_retry("GET", status):
            raise self._create_status_error(reason)
        try:
            retry_after_seconds = RETRY_POLICY.get_retry_after(response.raw)
        except (ValueError, urllib3.exceptions.InvalidHeader):
            retry_after_seconds = None
        raise _RetryableError(reason, status=status, retry_after_seconds=retry_after_seconds)

    def _write_body(self, response: requests.Response, offset: int) -> int:
        """Write the body from byte `offset` of the file, and return the file's new size."""
        max_size = self._asset_file.max_size_bytes or MAX_FILE_BYTES
        size = offset
        with self._path.open("ab") as file:
            file.truncate(offset)
            while chunk := response.raw.read1(_CHUNK_BYTES):
                if self._cancel_event.is_set():
                    raise DownloadCancelledError
                size += len(chunk)
                if size > max_size:
                    raise NetworkError(
                        f"{self._description} is larger than {format_byte_count(max_size)}, so it "
                        "is not the expected file.",
                        hint="Check --from.",
                    )
                file.write(chunk)
                file.flush()
                self._advance_progress(len(chunk))
        return size

    def _create_status_error(self, reason: str) -> NetworkError:
        return NetworkError(
            f"Cannot download {self._description}: {reason}. Check the URL, and that your network "
            "allows access to it.",
            hint="Alternatively, download the files manually and pass their directory with --from.",
        )


def _parse_body_range(response: requests.Response) -> tuple[int, int | None]:
    """Return the offset of the body in the file, and the file's size if a header specifies it."""
    if response.status_code == HTTPStatus.OK:
        content_length = response.headers.get("Content-Length", "")
        return 0, int(content_length) if content_length.isdecimal() else None
    match = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
    if not match:
        raise _RetryableError("a partial response has no valid Content-Range header")
    return int(match["start"]), None if match["size"] == "*" else int(match["size"])


def _format_delay(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
