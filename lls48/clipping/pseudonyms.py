"""The key file, which maps pseudonymous case names to recordings and stays outside the dataset."""

import secrets
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field

from lls48.clipping.inputs import Procedure
from lls48.datasets.catalog import format_video_name
from lls48.errors import ConfigurationError, InputError
from lls48.schema.base import Record, Sha256
from lls48.utils.files import write_atomically
from lls48.utils.serialization import read_record


class DuplicateRecordingError(InputError):
    """A recording shows an operation that the dataset already has as another case."""


class ProcedureSource(Record):
    """The files of one procedure, in order."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    paths: Annotated[tuple[str, ...], Field(alias="files")]
    fingerprints: tuple[tuple[Sha256, Sha256], ...]
    """Each file's `Recording.compute_fingerprint`."""

    @property
    def head_digests(self) -> set[str]:
        """The digests of the files' first blocks, which a truncated copy shares."""
        return {head_digest for head_digest, _ in self.fingerprints}


class PseudonymMap(Record):
    """The content of a key file. A field's alias is its stored key."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    format_version: Literal[1] = 1
    dataset_id: Annotated[str, Field(alias="dataset")]
    """Also stored in the dataset, so that the key file of another dataset is detected."""
    interval_seconds: Annotated[int, Field(alias="every")]
    clip_seconds: Annotated[int, Field(alias="length")]
    sources_by_case: Annotated[dict[str, ProcedureSource], Field(alias="procedures")]

    def assign_case_name(self, procedure: Procedure) -> tuple[Self, str]:
        """Look up `procedure` by its content, or give it the next unused name.

        Returns:
            A copy of the map with the procedure's current paths, and the case name.

        Raises:
            DuplicateRecordingError: If another case has some of its files, or a truncated copy.
        """
        source = ProcedureSource(
            paths=tuple(_format_path(recording.path) for recording in procedure.recordings),
            fingerprints=tuple(
                recording.compute_fingerprint() for recording in procedure.recordings
            ),
        )
        case = format_video_name(len(self.sources_by_case) + 1)
        for existing_case, existing_source in self.sources_by_case.items():
            if existing_source.fingerprints == source.fingerprints:
                case = existing_case
            elif existing_source.head_digests & source.head_digests:
                raise DuplicateRecordingError(
                    f"{procedure.path} is already part of {existing_case}, with another length "
                    "or joined with other files. One operation must not become two cases."
                )
        sources_by_case = self.sources_by_case | {case: source}
        return self.model_copy(update={"sources_by_case": sources_by_case}), case


def resolve_key_path(root: Path, requested_path: Path | None) -> Path:
    """Return `requested_path`, or by default `ROOT.key.json` beside the dataset in `root`.

    Raises:
        ConfigurationError: If the path is inside the dataset.
    """
    root = root.resolve()
    key_path = requested_path or root.with_name(f"{root.name}.key.json")
    if key_path.resolve().is_relative_to(root):
        raise ConfigurationError(
            f"The key file {key_path} is inside the dataset {root}. It names the recordings, so "
            "it must be outside.",
            hint="Pass another path as --key.",
        )
    return key_path


def load_pseudonym_map(
    key_path: Path, dataset_id: str | None, interval_seconds: int, clip_seconds: int
) -> PseudonymMap:
    """Read the key file, or create an empty map for a new dataset that has none.

    Args:
        key_path: The key file.
        dataset_id: The dataset's ID, or `None` for a new dataset, which accepts any key file.
        interval_seconds: The requested interval between clips.
        clip_seconds: The requested clip length.

    Raises:
        ConfigurationError: If an existing dataset's key file is missing or has another ID, or
            the key file has another interval or clip length.
    """
    if not key_path.exists():
        if dataset_id is not None:
            raise ConfigurationError(
                f"The key file {key_path} is missing, and is required to extend the dataset.",
                hint="Pass its path as --key, or a new directory as --out.",
            )
        return PseudonymMap(
            dataset_id=secrets.token_hex(8),
            interval_seconds=interval_seconds,
            clip_seconds=clip_seconds,
            sources_by_case={},
        )
    pseudonyms = read_record(key_path, PseudonymMap)
    if dataset_id is not None and pseudonyms.dataset_id != dataset_id:
        raise ConfigurationError(
            f"The key file {key_path} belongs to the dataset with ID {pseudonyms.dataset_id}, "
            f"not {dataset_id}.",
            hint="Pass this dataset's key file as --key.",
        )
    if pseudonyms.interval_seconds != interval_seconds or pseudonyms.clip_seconds != clip_seconds:
        raise ConfigurationError(
            f"The key file {key_path} is for clips of {pseudonyms.clip_seconds} seconds every "
            f"{pseudonyms.interval_seconds}, not {clip_seconds} every {interval_seconds}.",
            hint=f"Pass --every {pseudonyms.interval_seconds} --length {pseudonyms.clip_seconds}, "
            "or a new directory as --out.",
        )
    return pseudonyms


def write_pseudonym_map(key_path: Path, pseudonyms: PseudonymMap) -> None:
    """Write the key file atomically, readable only by its owner."""
    with write_atomically(key_path) as temporary_path:
        temporary_path.touch(0o600)
        temporary_path.write_text(pseudonyms.model_dump_json(indent=1) + "\n", "utf-8")


def _format_path(path: Path) -> str:
    """Return the absolute path, with `?` for bytes that are not valid UTF-8."""
    return str(path.resolve()).encode(errors="replace").decode()
