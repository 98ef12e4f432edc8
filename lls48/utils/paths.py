"""The data, cache and weights directories, and the file names that packages share."""

__lazy_modules__ = ["platformdirs"]

import os
import stat
from contextlib import suppress
from pathlib import Path

import platformdirs

CACHE_SUBDIRECTORIES = ("checksums", "extracted", "frames", "plots", "weights")
IMAGE_EXTENSIONS = (".png", ".jpg", ".jpeg")
"""In order of preference."""
RUN_MANIFEST_FILE = "run.json"
RUN_PREDICTIONS_FILE = "predictions.parquet"


def has_image_extension(path: str | Path) -> bool:
    """Return whether `path` ends in one of `IMAGE_EXTENSIONS`, case-insensitively."""
    return str(path).lower().endswith(IMAGE_EXTENSIONS)


def get_data_directory(directory: str | Path | None = None) -> Path:
    """Return `directory` if it is set, else `$LLS48_DATA`, else the default download directory."""
    directory = directory or os.environ.get("LLS48_DATA")
    return Path(directory or platformdirs.user_data_path("lls48") / "LLS48").expanduser()


def get_cache_directory() -> Path:
    """Return the cache directory, after making it private: it contains patients' frames."""
    root = Path(os.environ.get("LLS48_CACHE") or platformdirs.user_cache_path("lls48")).expanduser()
    # Evaluation needs no cache. A command that does reports the error when it writes there.
    with suppress(OSError):
        _make_cache_private(root)
    return root


def get_weights_directory() -> Path:
    """Return the directory of downloaded model weights."""
    return get_cache_directory() / "weights"


def _make_cache_private(root: Path) -> None:
    """Remove other users' access, except a group's to an existing setgid directory."""
    root.mkdir(0o700, parents=True, exist_ok=True)
    mode = stat.S_IMODE(root.stat().st_mode)
    is_group_directory = mode & stat.S_ISGID and mode & stat.S_IWGRP
    denied_bits = 0o007 if is_group_directory else 0o077
    if not mode & denied_bits:
        return
    has_other_files = any(path.name not in CACHE_SUBDIRECTORIES for path in root.iterdir())
    if not has_other_files and not mode & stat.S_ISVTX:
        with suppress(PermissionError):  # Another user owns it.
            root.chmod(mode & ~denied_bits)
            return
    # A shared directory such as /tmp keeps its mode.
    for directory in (root / name for name in CACHE_SUBDIRECTORIES):
        with suppress(PermissionError):
            directory.mkdir(exist_ok=True)
            directory.chmod(stat.S_IMODE(directory.stat().st_mode) & ~denied_bits)
