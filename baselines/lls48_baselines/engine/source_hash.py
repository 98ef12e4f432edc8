"""Identify a plug-in's code, so that editing it reruns the stages that it defines."""

import hashlib
import sys
from functools import cache
from pathlib import Path

_BUILT_IN_PACKAGES = {"builtins", "lls48", "lls48_baselines"}


def hash_plug_in_source(value: object) -> str | None:
    """Return the hash of the package that defines the class of `value`, or None for a built-in."""
    package = type(value).__module__.partition(".")[0]
    return None if package in _BUILT_IN_PACKAGES else _hash_package(package)


@cache
def _hash_package(name: str) -> str:
    """Cached, because a process keeps running the code that it imported."""
    module = sys.modules[name]
    directories = getattr(module, "__path__", [])
    paths = [path for directory in directories for path in sorted(Path(directory).rglob("*.py"))]
    digest = hashlib.sha256()
    for path in paths or map(Path, filter(None, [getattr(module, "__file__", None)])):
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()
