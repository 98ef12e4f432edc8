"""Simulated storage failures."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

NOBODY_UID = 65534


@contextmanager
def create_public_directory():
    """Yield a directory that any user can traverse, unlike pytest's `tmp_path`."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


@contextmanager
def deny_access(path, mode=0):
    """Set the `mode` of `path` and, since root bypasses permissions, drop its privileges."""
    original_mode = path.stat().st_mode
    original_uid = os.geteuid()
    path.chmod(mode)
    os.seteuid(original_uid or NOBODY_UID)
    try:
        yield
    finally:
        os.seteuid(original_uid)
        path.chmod(original_mode)
