"""SHA-256 checksums, and the signature that detects a modified file without reading it."""

import hashlib
import os
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

from lls48.schema import FileChecksum

HAS_CHANGE_TIME = os.name != "nt"
"""Windows reports the creation time as `st_ctime`, so its signatures are valid for one process."""
_PROCESS_START_NS = time.time_ns()


class FileSignature(NamedTuple):
    """The `stat` fields that change when a file is modified or replaced.

    It includes the change time, which a tool that preserves modification times cannot reset.
    The checksum cache stores the fields in this order.
    """

    size_bytes: int
    mtime_ns: int
    ctime_ns: int
    inode: int

    @classmethod
    def from_stat(cls, status: os.stat_result) -> Self:
        """Build the signature from the result of `os.stat` or `os.fstat`."""
        ctime_ns = status.st_ctime_ns if HAS_CHANGE_TIME else _PROCESS_START_NS
        return cls(status.st_size, status.st_mtime_ns, ctime_ns, status.st_ino)


def get_file_signature(path: Path) -> FileSignature:
    """Return the current signature of the file at `path`."""
    return FileSignature.from_stat(path.stat())


def hash_text(text: str) -> str:
    """Return the hexadecimal SHA-256 of the UTF-8 encoding of `text`."""
    return hashlib.sha256(text.encode()).hexdigest()


def hash_file(path: Path) -> str:
    """Return the hexadecimal SHA-256 of the file at `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_file_cached(path: Path) -> str:
    """Return `hash_file(path)`, cached in memory for as long as the signature is unchanged."""
    return _hash_file_version(path.resolve(), get_file_signature(path))


@cache
def _hash_file_version(path: Path, signature: FileSignature) -> str:
    return hash_file(path)


def compute_file_checksum(root: Path, relative_path: str) -> FileChecksum:
    """Return the manifest entry of the file at `root / relative_path`."""
    path = root / relative_path
    return FileChecksum(path=relative_path, size_bytes=path.stat().st_size, sha256=hash_file(path))
