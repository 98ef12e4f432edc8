"""The hidden directory in which a dataset of clips records its progress, so that a run can resume.

```text
.clips/identifier           a random ID, which the pseudonym map also has
.clips/rendering-version    the frame conversion that all of the dataset's frames share
.clips/VID01/01_001.json    one ClipManifest for each finished clip
.clips/VID01/finished       present once all clips of the case are finished
```
"""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Self

from pydantic import ConfigDict, Field

from lls48.datasets.plain import CLIP_DIRECTORY, IMAGE_DIRECTORY
from lls48.errors import FileFormatError
from lls48.schema import FileChecksum
from lls48.schema.base import Record
from lls48.utils.files import write_text
from lls48.utils.serialization import read_record
from lls48.video.playable import PLAYABLE_FRAME_RATE
from lls48.video.rendering import RENDERING_VERSION

STATE_DIRECTORY = ".clips"
NEW_DIRECTORY_HINT = "Pass a new directory as --out."
_DATASET_ID_FILE = f"{STATE_DIRECTORY}/identifier"
_RENDERING_VERSION_FILE = f"{STATE_DIRECTORY}/rendering-version"
_FINISHED_MARKER = "finished"


class ClipManifest(Record):
    """The files and flags of one clip. It is written last, so it marks the clip as finished.

    A field's alias is its stored key.
    """

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    case: str
    name: Annotated[str, Field(alias="segment")]
    """Such as `VID01/01_001`. It is the segment in the frame table, unless clips are adjacent."""
    start_second: Annotated[int, Field(alias="start")]
    source_times: tuple[float, ...]
    """Each frame's actual time, in seconds from the start of the procedure."""
    frames: tuple[FileChecksum, ...]
    playable: FileChecksum | None
    flag_reasons: Annotated[tuple[str, ...], Field(alias="flags")]
    is_playable_screened: bool = False
    """Whether `flag_reasons` covers every frame of `playable`."""
    discontinuity_count: int = 0
    """The timestamp discontinuities in the procedure's files that `start_second` accounts for."""

    @property
    def last_frame_time(self) -> float:
        """The time of the last frame in any file. After a gap, it exceeds the nominal end."""
        playable_seconds = len(self.frames) - 1 / PLAYABLE_FRAME_RATE if self.playable else 0
        return max(self.source_times[-1], self.source_times[0] + playable_seconds)

    def with_flag_reasons(self, reasons: Iterable[str | None]) -> Self:
        """Return a copy with `reasons` appended, except for `None` and duplicates."""
        flag_reasons = tuple(dict.fromkeys(filter(None, (*self.flag_reasons, *reasons))))
        return self.model_copy(update={"flag_reasons": flag_reasons})


def read_clip_manifest(root: Path, clip_name: str) -> ClipManifest | None:
    """Return the manifest of a clip of the dataset in `root`, or `None` if it is unfinished."""
    path = _get_manifest_path(root, clip_name)
    return read_record(path, ClipManifest) if path.exists() else None


def write_clip_manifest(root: Path, manifest: ClipManifest) -> None:
    """Write or replace the manifest of a clip."""
    write_text(_get_manifest_path(root, manifest.name), manifest.model_dump_json())


def read_finished_clips(root: Path) -> list[ClipManifest]:
    """Return the manifests of all clips of the finished cases."""
    return [
        read_record(path, ClipManifest)
        for case in list_finished_cases(root)
        for path in (root / STATE_DIRECTORY / case).glob("*.json")
    ]


def list_finished_cases(root: Path) -> list[str]:
    """Return the sorted names of the cases that are marked as finished."""
    markers = (root / STATE_DIRECTORY).glob(f"*/{_FINISHED_MARKER}")
    return sorted(marker.parent.name for marker in markers)


def mark_case_finished(root: Path, case: str) -> None:
    """Record that all clips of `case` are written, and that it is not a duplicate."""
    write_text(root / STATE_DIRECTORY / case / _FINISHED_MARKER, "")


def remove_unfinished_cases(root: Path) -> None:
    """Delete the files of unfinished cases, which no table lists and no person would screen."""
    media_directories = (IMAGE_DIRECTORY, CLIP_DIRECTORY)
    cases = {path.name for name in media_directories for path in (root / name).glob("VID*")}
    for case in cases.difference(list_finished_cases(root)):
        for name in (STATE_DIRECTORY, *media_directories):
            shutil.rmtree(root / name / case, ignore_errors=True)


def read_dataset_id(root: Path) -> str | None:
    """Return the ID of the dataset in `root`, or `None` for a new dataset."""
    path = root / _DATASET_ID_FILE
    return path.read_text() if path.exists() else None


def write_dataset_id(root: Path, dataset_id: str) -> None:
    """Record the ID that links the dataset in `root` to its pseudonym map."""
    write_text(root / _DATASET_ID_FILE, dataset_id)


def read_rendering_version(root: Path) -> int:
    """Return the version that the dataset in `root` was created with, or the latest for a new one.

    Raises:
        FileFormatError: If the stored version is unknown.
    """
    if read_dataset_id(root) is None:
        return RENDERING_VERSION
    path = root / _RENDERING_VERSION_FILE
    if not path.exists():  # lls48 0.1 did not write this file.
        return 1
    text = path.read_text(errors="replace").strip()
    if text not in map(str, range(1, RENDERING_VERSION + 1)):
        raise FileFormatError(
            f"{path} has the unknown rendering version {text[:20]!r}. Upgrade lls48, or create "
            "a new dataset.",
            hint=NEW_DIRECTORY_HINT,
        )
    return int(text)


def write_rendering_version(root: Path, version: int) -> None:
    """Record the rendering version of the frames in `root`."""
    write_text(root / _RENDERING_VERSION_FILE, str(version))


def _get_manifest_path(root: Path, clip_name: str) -> Path:
    return root / STATE_DIRECTORY / f"{clip_name}.json"
