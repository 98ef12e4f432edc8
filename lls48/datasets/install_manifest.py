"""The download state of a dataset directory: which archives are installed, with which files."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from lls48.datasets.lls48 import IMAGE_DIRECTORY
from lls48.errors import InputError
from lls48.schema import FileChecksum
from lls48.schema.base import Record, Sha256
from lls48.utils.files import write_text
from lls48.utils.paths import has_image_extension
from lls48.utils.serialization import read_record

STATE_DIRECTORY = ".lls48"

_INSTALL_MANIFEST_DIRECTORY = f"{STATE_DIRECTORY}/installed"


class InstallManifest(Record):
    """The files of one archive. It is written after all of them are installed."""

    format_version: Literal[1] = 1
    archive_sha256: Sha256
    files: tuple[FileChecksum, ...]


def read_install_manifests(root: Path) -> dict[str, InstallManifest]:
    """Return the install manifests of the dataset directory `root`, by archive name."""
    manifests = {}
    for path in sorted((root / _INSTALL_MANIFEST_DIRECTORY).glob("*.json")):
        # An archive whose manifest is corrupt counts as not installed, and is downloaded again.
        with suppress(InputError):
            manifests[path.stem] = read_record(path, InstallManifest)
    return manifests


def write_install_manifest(root: Path, archive_name: str, manifest: InstallManifest) -> None:
    """Record that `archive_name` is completely installed in `root`."""
    path = root / _INSTALL_MANIFEST_DIRECTORY / f"{archive_name}.json"
    write_text(path, manifest.model_dump_json())


def get_labels_only_marker(root: Path) -> Path:
    """Return the file that distinguishes a labels-only download from an interrupted one."""
    return root / STATE_DIRECTORY / "labels-only"


def is_frame_path(path: str) -> bool:
    """Return whether the archive member `path` is a frame image."""
    return path.startswith(f"{IMAGE_DIRECTORY}/") and has_image_extension(path)
