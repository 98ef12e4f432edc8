"""Check that an output file may be written, and write it."""

from pathlib import Path

import pyarrow as pa

from lls48.datasets import check_not_dataset_table
from lls48.errors import ConfigurationError, OutputExistsError
from lls48.outputs.kinds import OutputKind
from lls48.tables import write_table
from lls48.utils.files import write_text
from lls48.utils.locking import holds_lock
from lls48.utils.paths import RUN_MANIFEST_FILE, RUN_PREDICTIONS_FILE
from lls48.utils.storage_errors import check_writable, is_readable_file


def check_output_file(path: Path, kind: OutputKind) -> None:
    """Check that `path` is new, empty or an earlier output of `kind`.

    Every writer calls this. Call it before a long computation too, so that it fails early.

    Raises:
        ConfigurationError: If `path` does not have one of `kind.suffixes`.
        OutputExistsError: If `path` is a directory, belongs to a dataset or a training run, or has
            other content.
        OSError: If `path` cannot be read, or its directory cannot be written.
    """
    if path.is_dir():
        raise OutputExistsError(f"{path} is a directory. Specify a file name.")
    if kind.suffixes and path.suffix.lower() not in kind.suffixes:
        raise ConfigurationError(
            f"Cannot write a {kind.name} to {path}. "
            f"The file name must end in {' or '.join(kind.suffixes)}."
        )
    check_not_dataset_table(path)
    if path.name.lower() == RUN_PREDICTIONS_FILE and path.with_name(RUN_MANIFEST_FILE).exists():
        if holds_lock(path.parent):  # Training overwrites its run's file, even a corrupt one.
            return
        raise OutputExistsError(
            f"{path} is reserved for a run's held-out predictions. Choose another name."
        )
    if path.exists() and not _can_overwrite(path, kind):
        raise OutputExistsError(
            f"{path} exists and is not {kind.description}, so it was not replaced. "
            "Move it, or choose another name.",
            hint=f"Set the name with {kind.option}." if kind.option else "",
        )
    check_writable(path.parent)


def write_output_text(path: Path, text: str, kind: OutputKind) -> None:
    """Write `text` atomically, if `check_output_file` accepts `path`."""
    check_output_file(path, kind)
    write_text(path, text)


def write_output_table(path: Path, table: pa.Table, kind: OutputKind) -> None:
    """Write `table` atomically, if `check_output_file` accepts `path`."""
    check_output_file(path, kind)
    write_table(path, table)


def _can_overwrite(path: Path, kind: OutputKind) -> bool:
    return is_readable_file(path) and (path.stat().st_size == 0 or kind.matches(path))
