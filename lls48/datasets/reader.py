"""The interface that each dataset format implements."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lls48.data.dataset import Dataset

type ProblemKind = Literal[
    "missing", "truncated", "altered", "unreadable", "not downloaded", "mismatched", "duplicate"
]


@dataclass(frozen=True)
class Problem:
    """One defect that verification found in a dataset."""

    path: str
    """The file, relative to the dataset directory. For a duplicate, the case name."""
    kind: ProblemKind
    detail: str = ""


@dataclass(frozen=True, kw_only=True)
class DatasetReader:
    """Declares one on-disk format. All paths are relative to the dataset directory."""

    name: str
    """The name of the format in error messages."""
    markers: tuple[str, ...]
    """Glob patterns, any of which identifies the format. One with `*` ignores letter case."""
    read: Callable[..., Dataset]
    """Reads the dataset, given its directory as a `Path` and any of `options` by keyword."""
    options: tuple[str, ...] = ()
    """The keyword arguments of `open_dataset` that `read` accepts."""
    tables: tuple[str, ...] = ()
    """The CSV, Parquet and Excel files of the format, which no output file may overwrite."""
    manifest: str | None = None
    """The JSON file of `schema.Checksums` that files are verified against, if there is one."""
    is_manifest_required: bool = False
    """Whether verification reports a missing `manifest`."""
    check: Callable[[Dataset], list[Problem]] | None = None
    """Runs verification checks that are specific to the format."""

    def matches_directory(self, root: Path) -> bool:
        """Return whether `root` contains one of `markers`."""
        return any(
            any(root.glob(marker, case_sensitive=False if "*" in marker else None))
            for marker in self.markers
        )
