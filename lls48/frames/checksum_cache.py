"""A persistent cache of the checksums of image files, invalidated by `FileSignature`."""

import hashlib
import json
import os
import time
from pathlib import Path

from lls48.utils.files import write_text
from lls48.utils.hashing import FileSignature
from lls48.utils.paths import get_cache_directory

_FINE_TIMESTAMP_RESOLUTION_SECONDS = 0.02
_COARSE_TIMESTAMP_RESOLUTION_SECONDS = 2.0


class ChecksumCache:
    """The SHA-256 of files below `root`. Paths are relative to `root`."""

    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        root_hash = hashlib.sha256(os.fsencode(self._root)).hexdigest()[:32]
        self._path = get_cache_directory() / "checksums" / f"{root_hash}.json"
        self._is_modified = False
        try:
            self._entries: dict[str, tuple[list[int], str]] = json.loads(self._path.read_bytes())
        except (FileNotFoundError, ValueError):
            self._entries = {}

    def get_checksum(self, path: str) -> str | None:
        """Return the cached checksum, or None if the file is new or has been modified.

        Raises:
            FileNotFoundError: If the file does not exist.
        """
        # Creating a `Path` for each of a dataset's images is slow.
        status = os.stat(os.path.join(self._root, path))  # noqa: PTH116, PTH118
        cached_signature, checksum = self._entries.get(path, (None, None))
        return checksum if cached_signature == list(FileSignature.from_stat(status)) else None

    def read_file(self, path: str) -> tuple[bytes, str]:
        """Return the file's content and the checksum of exactly those bytes, and cache it."""
        with (self._root / path).open("rb") as file:
            status = os.fstat(file.fileno())
            _wait_for_next_timestamp(status)
            content = file.read()
        checksum = hashlib.sha256(content).hexdigest()
        self._entries[path] = (list(FileSignature.from_stat(status)), checksum)
        self._is_modified = True
        return content, checksum

    def save(self) -> None:
        """Write the cache to disk if `read_file` has changed it."""
        if self._is_modified:
            # The copy is atomic, while other threads may still be adding entries.
            write_text(self._path, json.dumps(dict(self._entries), sort_keys=True))


def _wait_for_next_timestamp(status: os.stat_result) -> None:
    """Sleep until a further edit would change the timestamps, and with them the signature."""
    has_subsecond_timestamps = status.st_ctime_ns % 10**9 != 0
    if has_subsecond_timestamps:
        resolution_seconds = _FINE_TIMESTAMP_RESOLUTION_SECONDS
    else:
        resolution_seconds = _COARSE_TIMESTAMP_RESOLUTION_SECONDS
    age_seconds = time.time() - status.st_ctime
    if 0 <= age_seconds < resolution_seconds:
        time.sleep(resolution_seconds - age_seconds)
