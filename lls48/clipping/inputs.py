"""Find the video files to clip, and open them as procedures."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lls48.errors import InputError
from lls48.utils.parallel import map_in_order
from lls48.utils.text import format_truncated_list, get_natural_sort_key
from lls48.video.recording import Recording, Span

logger = logging.getLogger(__name__)

VIDEO_EXTENSIONS = (
    ".avi",
    ".m2ts",
    ".m4v",
    ".mkv",
    ".mov",
    ".mp4",
    ".mpeg",
    ".mpg",
    ".mts",
    ".ts",
    ".webm",
    ".wmv",
)


@dataclass(frozen=True)
class Procedure:
    """The recordings of one operation, which follow each other without a gap."""

    recordings: tuple[Recording, ...]

    @property
    def path(self) -> Path:
        """The first recording's path, which identifies the procedure in messages."""
        return self.recordings[0].path

    @property
    def duration(self) -> float:
        """The total length in seconds."""
        return sum(recording.duration for recording in self.recordings)

    @property
    def spans(self) -> list[Span]:
        """The spans of all recordings, in order."""
        return [span for recording in self.recordings for span in recording.spans]

    @property
    def discontinuity_count(self) -> int:
        """The number of timestamp discontinuities inside the recordings."""
        return len(self.spans) - len(self.recordings)


def list_video_files(paths: Sequence[str | Path]) -> list[Path]:
    """Replace each directory in `paths` with its video files in natural order, and drop repeats.

    Raises:
        InputError: If a directory has no file with one of `VIDEO_EXTENSIONS`.
    """
    video_paths = []
    for path in map(Path, paths):
        video_paths += _list_directory(path) if path.is_dir() else [path]
    return list(dict.fromkeys(video_paths))


def open_procedures(
    path_groups: Sequence[Sequence[Path]], clip_seconds: int, rendering_version: int
) -> tuple[list[Procedure], list[InputError]]:
    """Probe each group of files as one procedure, in parallel.

    Returns:
        The usable procedures, and an error for each group that is unreadable or shorter than
        `clip_seconds`.
    """

    def try_open_procedure(paths: Sequence[Path]) -> Procedure | InputError:
        try:
            return _open_procedure(paths, clip_seconds, rendering_version)
        except InputError as error:
            return error
        except OSError as error:
            return InputError(str(error))

    results = list(map_in_order(try_open_procedure, path_groups))
    procedures = [result for result in results if isinstance(result, Procedure)]
    errors = [result for result in results if isinstance(result, InputError)]
    return procedures, errors


def _list_directory(directory: Path) -> list[Path]:
    entries = set(directory.glob("[!.]*"))
    video_paths = {path for path in entries if path.suffix.lower() in VIDEO_EXTENSIONS}
    if not video_paths:
        raise InputError(f"The directory {directory} contains no video files.")
    if skipped_names := sorted(path.name for path in entries - video_paths):
        logger.warning(
            "Skipped subdirectories and files that are not videos in %s: %s",
            directory,
            format_truncated_list(skipped_names),
        )
    return sorted(video_paths, key=lambda path: get_natural_sort_key(path.name))


def _open_procedure(paths: Sequence[Path], clip_seconds: int, rendering_version: int) -> Procedure:
    procedure = Procedure(tuple(Recording.open(path, rendering_version) for path in paths))
    last_sample_time = clip_seconds - 1
    half_frame_seconds = 1 / procedure.recordings[0].frame_rate / 2
    if procedure.duration <= last_sample_time + half_frame_seconds:
        raise InputError(
            f"{procedure.path} lasts {procedure.duration:.1f} seconds, which is shorter than a "
            f"clip of {clip_seconds}."
        )
    return procedure
