"""Exclusive directory locks between processes."""

__lazy_modules__ = ["filelock"]

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from lls48.errors import StorageError

logger = logging.getLogger(__name__)

LOCK_FILE = ".lock"

_locked_directories: set[Path] = set()


@contextmanager
def lock_directory(directory: Path, activity: str, *, wait: bool = True) -> Iterator[None]:
    """Hold the lock of `directory`. The operating system releases it if the process is killed.

    Args:
        directory: The directory to lock. It is created if it does not exist.
        activity: What the lock's holder is doing, for messages: `downloading`.
        wait: Whether to block while another process holds the lock.

    Raises:
        StorageError: If another process holds the lock and `wait` is false.
    """
    directory.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(directory / LOCK_FILE)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        if not wait:
            raise StorageError(
                f"Another process is {activity} in {directory}. "
                "Wait for it to finish, or use another directory."
            ) from None
        logger.warning("Waiting for another process that is %s.", activity)
        lock.acquire()
    resolved_directory = directory.resolve()
    _locked_directories.add(resolved_directory)
    try:
        yield
    finally:
        _locked_directories.discard(resolved_directory)
        lock.release()


def holds_lock(directory: Path) -> bool:
    """Return whether this process is inside `lock_directory(directory)`."""
    return directory.resolve() in _locked_directories


def is_locked(directory: Path) -> bool:
    """Return whether any running process holds the lock of `directory`."""
    try:
        with lock_directory(directory, "working", wait=False):
            return False
    except StorageError:
        return True
