"""`run.json`: everything that is needed to load a run's models.

Its keys are a stored format. A field whose Python name differs declares its key with `_stored_as`.
"""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from lls48.errors import InputError
from lls48.schema import LevelName, Provenance, Vocabulary
from lls48.schema.base import Record
from lls48.schema.sampling import Sampling
from lls48.utils.files import write_text
from lls48.utils.paths import RUN_MANIFEST_FILE
from lls48.utils.serialization import read_record
from lls48.utils.storage_errors import is_readable_file
from lls48_baselines.config import Preset
from lls48_baselines.runs.migrations import MANIFEST_MIGRATIONS

RESULT_FILE = "result.json"
STAGES_DIRECTORY = "stages"


def _stored_as(key: str) -> Any:
    return Field(validation_alias=key, serialization_alias=key)


class _ManifestRecord(Record):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)


class TrainingCases(_ManifestRecord):
    """The cases of one dataset that a model, or its pretrained encoder, trained or validated on."""

    dataset: str
    cases: tuple[str, ...]
    frame_checksums: Annotated[tuple[tuple[str, ...], ...], _stored_as("landmarks")] = ()
    """The exact checksums of a few images of each video. Newly trained folds have none."""
    frame_hash_keys: Annotated[tuple[str, ...] | None, _stored_as("frame_hashes")] = None
    """Keys of `RunManifest.frame_hashes`. Empty for a model without images, None if unrecorded."""

    @property
    def has_content_record(self) -> bool:
        """Whether the cases can be recognized by their images."""
        return bool(self.frame_hash_keys or self.frame_checksums)


class FoldManifest(_ManifestRecord):
    """One fold's model. Paths are relative to the run directory."""

    train_case_names: Annotated[tuple[str, ...], _stored_as("train")]
    validation_case_names: Annotated[tuple[str, ...], _stored_as("validation")]
    training_cases: Annotated[tuple[TrainingCases, ...], _stored_as("seen")]
    """The fold's cases, followed by those of the encoder that the setting `features` names."""
    weight_paths: Annotated[dict[str, str], _stored_as("weights")]
    """The safetensors file of each network, by the name of its stage."""
    logits_path: Annotated[str, _stored_as("logits")]
    """The safetensors file with the logits of the test frames."""


class RunManifest(_ManifestRecord):
    """The contents of `run.json`."""

    format_version: Literal[1] = 1
    method: str
    preset: Preset
    settings: dict[str, Any]
    """Every resolved setting, by its dotted key."""
    provenance: Provenance
    dataset: str
    split: str
    label_checksum: str
    vocabulary: Vocabulary
    level: LevelName
    auxiliary_levels: Annotated[tuple[LevelName, ...], _stored_as("also")] = ()
    sampling: Sampling
    hardware: str
    versions: dict[str, str]
    folds: dict[int, FoldManifest]
    frame_hashes: dict[str, str] = Field(default={})
    """The perceptual hashes of each training case's frames, in base64, under their checksum."""


def read_manifest(run_directory: Path) -> RunManifest:
    """Read a run's manifest, in any supported format version.

    Raises:
        InputError: If the file is missing or invalid.
    """
    path = run_directory / RUN_MANIFEST_FILE
    if not is_readable_file(path):
        raise InputError(
            f"{run_directory} has no {RUN_MANIFEST_FILE}, so it is not a finished run.",
            hint=f"Let `lls48 train --out {run_directory}` finish first.",
        )
    return read_record(path, RunManifest, MANIFEST_MIGRATIONS)


def write_manifest(run_directory: Path, manifest: RunManifest) -> None:
    """Write a run's manifest atomically."""
    write_text(run_directory / RUN_MANIFEST_FILE, manifest.model_dump_json(indent=1))
