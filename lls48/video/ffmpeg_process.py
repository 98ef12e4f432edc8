"""Run ffmpeg and ffprobe as subprocesses, and translate their failures into errors."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import ffmpeg

from lls48.errors import FileFormatError, InputError, MissingDependencyError, StorageError

type FilterNode = Any
"""A stream or an output in a filter graph of ffmpeg-python, which has no type annotations."""

MIN_VERSION = (5, 1)
INSTALL_INSTRUCTIONS = (
    "Install it with `apt install ffmpeg`, `brew install ffmpeg` or "
    "`conda install -c conda-forge ffmpeg`."
)
_VERSION_REQUIREMENT = "Reading video requires ffmpeg {}.{} or later".format(*MIN_VERSION)
_MISSING_FEATURE = re.compile(r"(Unrecognized option|Unknown encoder|No such filter:) '[^']*'")
_MISSING_DECODER = re.compile(r"Decoder \(codec \w+\) not found|no decoder found for: \w+")
_DECODING_ERROR = re.compile(
    rb"Error while decoding|Error submitting packet to decoder|Decoding error|Packet corrupt"
    rb"|corrupt decoded frame|concealing \d+ DC|invalid as first byte of an EBML"
)


@dataclass(frozen=True)
class VideoInput:
    """A video file, or a byte range of one that is demuxed as a separate file."""

    path: Path
    byte_range: tuple[int, int] | None = None
    demuxer: str | None = None
    """Required for a byte range, which may lack the header that identifies its format."""

    @property
    def url(self) -> str:
        """The input URL for ffmpeg and ffprobe."""
        file_url = format_file_url(self.path)
        if self.byte_range is None:
            return file_url
        start, end = self.byte_range
        return f"subfile,,start,{start},end,{end},,:{file_url}"

    @property
    def options(self) -> dict[str, str]:
        """The input options. The protocol list stops a playlist from opening network URLs."""
        if self.demuxer is None:
            return {"protocol_whitelist": "file"}
        return {"protocol_whitelist": "file,subfile", "f": self.demuxer}

    def select_stream(self, **input_options: object) -> FilterNode:
        """Return the first video stream that is not a cover image, as a filter graph's source."""
        return ffmpeg.input(self.url, **self.options, **input_options)["V:0"]


def require_ffmpeg() -> None:
    """Check that ffprobe and ffmpeg `MIN_VERSION` or later are on the PATH.

    Raises:
        MissingDependencyError: If either is missing, or ffmpeg is too old or fails to start.
    """
    executable = shutil.which("ffmpeg")
    if not (executable and shutil.which("ffprobe")):
        raise MissingDependencyError(
            f"{_VERSION_REQUIREMENT}, with ffprobe, on the PATH. {INSTALL_INSTRUCTIONS}"
        )
    # A development build has no release number. `diagnose_failure` names any feature it lacks.
    release = re.match(r"ffmpeg version n?(\d+)\.(\d+)", _query_ffmpeg(executable, "-version"))
    if release and (int(release[1]), int(release[2])) < MIN_VERSION:
        raise MissingDependencyError(
            f"{_VERSION_REQUIREMENT}, but {executable} is version {release[1]}.{release[2]}. "
            "Put a later version first on the PATH, for example from "
            "`conda install -c conda-forge ffmpeg`."
        )


def has_component(kind: Literal["encoders", "filters"], name: str) -> bool:
    """Return whether `ffmpeg -encoders` or `ffmpeg -filters` lists `name`."""
    require_ffmpeg()
    return f" {name} " in _query_ffmpeg(shutil.which("ffmpeg"), f"-{kind}")


def format_file_url(path: Path) -> str:
    """Return a URL that ffmpeg cannot parse as an option or as another protocol."""
    return f"file:{path.absolute()}"


def build_command(outputs: FilterNode, log_level: str = "error") -> list[str]:
    """Return the ffmpeg command line that computes the filter graph ending in `outputs`."""
    require_ffmpeg()
    log_options = ["-hide_banner", "-nostats", "-v", f"repeat+{log_level}"]
    # -copyts keeps the file's timestamps, which do not depend on where decoding starts.
    return ["ffmpeg", "-nostdin", *log_options, "-y", "-copyts", *outputs.get_args()]


def run_command(command: Sequence[str], video_path: Path) -> subprocess.CompletedProcess[bytes]:
    """Run an ffmpeg or ffprobe `command` that reads `video_path`, and capture its output.

    Raises:
        InputError: The result of `diagnose_failure`, if the exit status is not 0.
    """
    process = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    if process.returncode:
        raise diagnose_failure(video_path, process.stderr)
    return process


def diagnose_failure(video_path: Path, log: bytes) -> InputError:
    """Return the error for a failed command.

    The error is a `FileFormatError` for `video_path` only if `log` shows no other cause.
    """
    log_text = log.decode(errors="replace")
    if missing := _MISSING_FEATURE.search(log_text) or _MISSING_DECODER.search(log_text):
        return MissingDependencyError(
            f"{shutil.which('ffmpeg')} lacks a feature that {video_path} requires ({missing[0]}). "
            f"{_VERSION_REQUIREMENT}, in a full build. {INSTALL_INSTRUCTIONS}"
        )
    if "No space left on device" in log_text:
        return StorageError(f"No space is left on the disk for the frames of {video_path}.")
    reason = _get_last_log_line(log_text.replace(f"{format_file_url(video_path)}: ", ""))
    if "Permission denied" in reason:
        return StorageError(f"Permission denied while reading {video_path} or writing its frames.")
    if has_decoding_error(log):
        return FileFormatError(
            f"{video_path} is corrupt or truncated: frames fail to decode. Copy it again."
        )
    return FileFormatError(f"{video_path} is not a readable video, or is truncated ({reason}).")


def has_decoding_error(log: bytes) -> bool:
    """Return whether ffmpeg's `log` reports a corrupt packet or frame."""
    return bool(_DECODING_ERROR.search(log))


@cache
def _query_ffmpeg(executable: str, option: str) -> str:
    process = subprocess.run([executable, option], capture_output=True, stdin=subprocess.DEVNULL)
    if process.returncode:
        reason = _get_last_log_line(process.stderr.decode(errors="replace"))
        raise MissingDependencyError(
            f"`{executable} {option}` failed ({reason}). {INSTALL_INSTRUCTIONS}"
        )
    return process.stdout.decode(errors="replace")


def _get_last_log_line(log_text: str) -> str:
    log_text = log_text.strip().removesuffix("Conversion failed!").strip()
    return log_text.rpartition("\n")[2][:200] or "ffmpeg logged no reason"
