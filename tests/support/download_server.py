"""Build a release of ZIP archives, and serve it on loopback with injected failures."""

import hashlib
import re
import threading
import zipfile
from collections import defaultdict
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import batched
from typing import override

BYTES_BEFORE_DROP = 1001


def write_release(dataset_directory, release_directory, images_per_archive):
    """Pack a dataset in LLS48's layout as the publisher does, with a `SHA256SUMS` file."""
    images = sorted((dataset_directory / "data").rglob("*.png"))
    other_files = sorted(set(dataset_directory.rglob("*.*")) - set(images))
    members_by_archive = {"lls48-metadata.zip": other_files}
    batches = list(batched(images, images_per_archive))
    for number, batch in enumerate(batches, start=1):
        members_by_archive[f"lls48-images-{number:03d}-of-{len(batches):03d}.zip"] = batch
    release_directory.mkdir()
    for name, members in members_by_archive.items():
        with zipfile.ZipFile(release_directory / name, "w") as archive:
            for member in members:
                archive.write(member, member.relative_to(dataset_directory))
    write_checksums(release_directory)


def write_checksums(release_directory):
    """Write `SHA256SUMS` for the archives and weights in `release_directory`."""
    paths = sorted(release_directory.glob("*-*.*"))
    lines = [f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in paths]
    (release_directory / "SHA256SUMS").write_text("".join(lines))


class DownloadServer(ThreadingHTTPServer):
    """Serves a directory with support for `Range`. `/moved/NAME` redirects to `/NAME`.

    Attributes:
        failures: By file name, the failure to inject into each successive GET request. A failure
            is a status with an optional `Retry-After` value, such as `429 300`, or any of the
            words `drop`, `corrupt`, `ignore-range` and `wrong-offset`.
        requests: By file name, the byte offset of each GET request.
        redirect_count: The number of redirects that were sent.
        options: The command-line options that select this server.
    """

    def __init__(self, directory):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.directory = directory
        self.failures = defaultdict(list)
        self.requests = defaultdict(list)
        self.redirect_count = 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.options = ["--from", self.url, "--checksums", directory / "SHA256SUMS"]


class _RequestHandler(BaseHTTPRequestHandler):
    @override
    def log_message(self, *arguments):
        pass

    def do_HEAD(self):
        if path := self._resolve_path():
            self._send_head(HTTPStatus.OK, {"Content-Length": path.stat().st_size})

    def do_GET(self):
        with suppress(ConnectionError):
            if path := self._resolve_path():
                self._send_file(path)

    def _resolve_path(self):
        """Return the requested file, or send a redirect or a 404 and return `None`."""
        path = self.server.directory / self.path.rsplit("/", 1)[1]
        if self.path.startswith("/moved/"):
            self.server.redirect_count += 1
            self._send_head(HTTPStatus.FOUND, {"Location": f"/{path.name}"})
        elif not path.exists():
            self._send_head(HTTPStatus.NOT_FOUND)
        else:
            return path
        return None

    def _send_file(self, path):
        offset = int(re.sub(r"\D", "", self.headers.get("Range", "0")))
        self.server.requests[path.name].append(offset)
        pending_failures = self.server.failures[path.name]
        failure = pending_failures.pop(0) if pending_failures else ""
        if failure[:1].isdecimal():
            status, _, retry_after = failure.partition(" ")
            self._send_head(int(status), {"Retry-After": retry_after} if retry_after else {})
            return
        if "ignore-range" in failure:
            offset = 0
        if "wrong-offset" in failure:
            offset += 7

        content = path.read_bytes()
        if offset >= len(content):
            self._send_head(HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE)
            return
        body = bytearray(content[offset:])
        headers = {"Content-Length": len(body)}
        if offset:
            headers["Content-Range"] = f"bytes {offset}-{len(content) - 1}/{len(content)}"
        self._send_head(HTTPStatus.PARTIAL_CONTENT if offset else HTTPStatus.OK, headers)
        if "corrupt" in failure:
            body[99] ^= 1
        self.wfile.write(body[:BYTES_BEFORE_DROP] if "drop" in failure else body)

    def _send_head(self, status, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": 0} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()


@contextmanager
def serve_directory(directory):
    """Run a `DownloadServer` in a thread, and yield it."""
    with DownloadServer(directory) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
