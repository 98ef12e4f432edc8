"""Detect a full disk or a denied permission, and report it with the path that the user gave."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

NO_SPACE_CODES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
NO_ACCESS_CODES = (errno.EACCES, errno.EPERM, errno.EROFS)


def create_os_error(code: int, path: Path) -> OSError:
    """Return the `OSError` subclass for the errno `code`, with `path` as its filename."""
    return OSError(code, os.strerror(code), str(path))


@contextmanager
def attribute_write_errors(destination: Path, temporary_path: Path | None = None) -> Iterator[None]:
    """Raise the block's write failures as an `OSError` whose filename is `destination`.

    A failed `write` has no filename, and `shutil.copyfile` reports its source. A permission error
    is converted only if it names `temporary_path`, since the block may also read other files.
    """
    try:
        yield
    except OSError as error:
        is_temporary = temporary_path is not None and str(error.filename) == str(temporary_path)
        if error.errno in NO_SPACE_CODES or (error.errno in NO_ACCESS_CODES and is_temporary):
            raise create_os_error(error.errno, destination) from error
        raise
    except Exception as error:
        # safetensors and ffmpeg report the errno only as text.
        for code in NO_SPACE_CODES:
            if os.strerror(code) in str(error):
                raise create_os_error(code, destination) from error
        raise


def is_readable_file(path: Path) -> bool:
    """Return whether `path` is a regular file.

    Raises:
        PermissionError: If access is denied, which `Path.is_file` reports as a missing file.
    """
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            return False
    except (FileNotFoundError, NotADirectoryError):
        return False
    # No `open`: closing a descriptor would release this process's SQLite locks on the file.
    _check_access(path, os.R_OK)
    return True


def check_writable(path: Path) -> None:
    """Raise `OSError` unless `path`, or its nearest existing parent, can be written."""
    ancestor = find_existing_ancestor(path)
    if ancestor != path.absolute() and not ancestor.is_dir():
        raise create_os_error(errno.ENOTDIR, ancestor)
    _check_access(ancestor, os.W_OK)


def _check_access(path: Path, mode: int) -> None:
    if os.access(path, mode, effective_ids=os.access in os.supports_effective_ids):
        return
    is_read_only_mount = hasattr(os, "statvfs") and os.statvfs(path).f_flag & os.ST_RDONLY
    code = errno.EROFS if is_read_only_mount and mode == os.W_OK else errno.EACCES
    raise create_os_error(code, path)


def find_existing_ancestor(path: Path) -> Path:
    """Return the absolute `path` if it exists, otherwise its nearest parent that does."""
    candidates = (path.absolute(), *path.absolute().parents)
    # Before Python 3.14, `Path.exists` raises PermissionError.
    return next(filter(os.path.exists, candidates))


def describe_os_error(error: OSError) -> str:
    """Format `error` with its cause, its path and, for a disk or permission error, advice."""
    reason = error.strerror or str(error)
    filename = error.filename2 or error.filename
    if not isinstance(filename, str | Path):
        if error.errno not in NO_SPACE_CODES:
            return reason
        return f"{reason}. Free space on the disks of the output, $LLS48_CACHE and $TMPDIR."
    path = Path(filename)
    if error.errno == errno.EFBIG:
        return f"No space for {path}: it exceeds the file size limit of its disk or of `ulimit -f`."
    if error.errno in NO_SPACE_CODES:
        quota_text = "in your quota " if error.errno == errno.EDQUOT else ""
        return (
            f"No space left {quota_text}for {path}, on the disk mounted at "
            f"{_find_mount_point(path)}. Free space there or use another disk, and try again."
        )
    if error.errno in (errno.EACCES, errno.EPERM):
        return f"{reason}: {path}. {_describe_ownership(path)}"
    return f"{reason}: {error.filename}"


def _find_mount_point(path: Path) -> Path:
    ancestor = find_existing_ancestor(path).resolve()
    return next(filter(os.path.ismount, (ancestor, *ancestor.parents)))


def _describe_ownership(path: Path) -> str:
    ancestor = find_existing_ancestor(path)
    status = ancestor.stat()
    owner = f"user {status.st_uid}"
    with suppress(KeyError, NotImplementedError):
        owner = ancestor.owner()
    return (
        f"{ancestor} belongs to {owner} and has mode {stat.filemode(status.st_mode)}. "
        "Its owner can grant access with chmod."
    )
