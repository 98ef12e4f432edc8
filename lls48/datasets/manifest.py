"""Check files against a dataset's checksum manifest before they are copied.

A copy gets new checksums, which would otherwise certify a corrupt source file.
"""

__lazy_modules__ = ["lls48.frames.image_io"]

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from lls48.datasets.registry import find_manifest_path
from lls48.errors import FileFormatError
from lls48.frames.image_io import decode_image
from lls48.schema import Checksums
from lls48.utils.hashing import hash_file
from lls48.utils.serialization import read_record
from lls48.utils.storage_errors import is_readable_file

_LABEL_FILE_SUFFIXES = (".csv", ".json", ".parquet", ".txt")


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The expected checksums of a dataset's files."""

    path: Path | None
    """The manifest file, or `None` if the dataset has none."""
    sha256_by_path: dict[Path, str]

    @classmethod
    def from_directory(cls, root: Path) -> Self:
        """Read the manifest of the dataset in `root`. It is empty if there is no such file."""
        path = find_manifest_path(root)
        if path is None or not is_readable_file(path):
            return cls(path=None, sha256_by_path={})
        entries = read_record(path, Checksums).files
        return cls(path=path, sha256_by_path={root / entry.path: entry.sha256 for entry in entries})

    def check_image(self, path: Path, content: bytes, sha256: str) -> None:
        """Check that an image has its expected checksum, if it is listed, and that it decodes.

        Args:
            path: The image file.
            content: The bytes of the file.
            sha256: The checksum of `content`.

        Raises:
            InputError: If the checksum differs, or `content` does not decode.
        """
        if self.sha256_by_path.get(path, sha256) != sha256:
            raise FileFormatError(
                f"{path} is corrupt or was replaced: its SHA-256 differs from {self.path}. "
                "Restore the image or, if the change is intentional, delete the manifest.",
                hint="`lls48 verify` lists all such files.",
            )
        decode_image(content, path)

    def find_edited_label_files(self) -> list[Path]:
        """Return the tables and class mappings whose checksum differs from the manifest."""
        return [
            path
            for path, expected_sha256 in self.sha256_by_path.items()
            if path.suffix in _LABEL_FILE_SUFFIXES
            and path.is_file()
            and hash_file(path) != expected_sha256
        ]
