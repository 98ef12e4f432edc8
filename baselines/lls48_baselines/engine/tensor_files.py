"""Read and write safetensors files."""

from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from lls48.errors import FileFormatError
from lls48.utils.files import remove_temporary_files, write_atomically
from lls48.utils.storage_errors import is_readable_file
from lls48_baselines.nn.migrations import migrate_state_dict
from lls48_baselines.types import NamedTensors


def save_tensors(path: Path, tensors: NamedTensors, metadata: dict[str, str] | None = None) -> None:
    """Write a safetensors file atomically, with the permissions that the umask gives."""
    cpu_tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with write_atomically(path) as temporary_path:
        temporary_path.touch()
        default_mode = temporary_path.stat().st_mode
        save_file(cpu_tensors, temporary_path, metadata)
        temporary_path.chmod(default_mode)  # safetensors restricts a file to its owner.


def load_tensors(path: Path) -> NamedTensors:
    """Read a safetensors file that this or an earlier release wrote.

    Raises:
        FileFormatError: If the file is missing or corrupt.
        PermissionError: If it exists but may not be read.
    """
    # safetensors reports every failure to open a file as FileNotFoundError.
    if is_readable_file(path):
        with suppress(SafetensorError):
            return migrate_state_dict(load_file(path))
    raise FileFormatError(
        f"{path} is missing or corrupt. Delete its directory, and train again to recreate it."
    )


def remove_partial_writes(directory: Path) -> None:
    """Delete the temporary files of a killed process, those of safetensors included."""
    remove_temporary_files(directory)
    for path in directory.glob(".tmp*"):
        path.unlink()
