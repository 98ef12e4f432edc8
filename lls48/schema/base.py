"""The base class and the field types of all records."""

from pathlib import PureWindowsPath
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints


class Record(BaseModel):
    """An immutable model that rejects unknown keys. Its field names are a stored format."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True
    )


def is_safe_relative_path(path: str) -> bool:
    """Return whether `path` stays below its base directory on every operating system."""
    windows_path = PureWindowsPath(path)
    if not windows_path.parts or windows_path.anchor or "\0" in path:
        return False
    # Windows strips trailing dots and spaces, so `.. ` is also the parent directory.
    return all(part.strip(". ") for part in windows_path.parts)


def _validate_relative_path(path: str) -> str:
    if not is_safe_relative_path(path):
        raise ValueError(f"{path!r} points outside its directory")
    return path


def _validate_decoded_name(name: str) -> str:
    if "\N{REPLACEMENT CHARACTER}" in name:
        raise ValueError(f"{name!r} has undecodable characters; save the file as UTF-8")
    return name


Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1),
    AfterValidator(_validate_decoded_name),
]
RelativePath = Annotated[str, AfterValidator(_validate_relative_path)]
Sha256 = Annotated[str, StringConstraints(pattern="^[0-9a-f]{64}$")]
