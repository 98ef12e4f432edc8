"""Identify the format of a prediction file, and call its reader."""

from pathlib import Path

from lls48.data.dataset import Dataset
from lls48.errors import FileFormatError, InputError
from lls48.evaluation.conventions import Conventions
from lls48.evaluation.prediction_readers.arrays import ARRAY_SUFFIX
from lls48.evaluation.prediction_readers.request import ReadRequest
from lls48.evaluation.prediction_readers.table import KEY_COLUMNS, read_prediction_table
from lls48.evaluation.prediction_readers.video_files import read_video_files
from lls48.evaluation.predictions import Predictions
from lls48.tables import open_table
from lls48.tables.limits import DEFAULT_TABLE_LIMITS, TableLimits
from lls48.utils.paths import RUN_PREDICTIONS_FILE

_UNSUPPORTED_SUFFIXES = (".json", ".jsonl", ".npz", ".pkl", ".pickle", ".pt", ".pth", ".mat", ".h5")
_UNSUPPORTED_SIGNATURES = {b"\x93NUMPY": "NumPy", b'{"': "JSON", b"[{": "JSON", b"[[": "JSON"}


def read_predictions(
    path: Path,
    dataset: Dataset,
    limits: TableLimits = DEFAULT_TABLE_LIMITS,
    *,
    split: str | None = None,
    conventions: Conventions | None = None,
) -> Predictions:
    """Read predictions. Class numbers stay as written: `Evaluator` renumbers them.

    Args:
        path: A table with one row for each frame, a run directory, a per-video phase file or NumPy
            array, a directory of those, or a phase file of all test videos concatenated.
        dataset: The dataset whose frames and classes the file refers to.
        limits: The maximum size of each file.
        split: The split whose test videos a concatenated phase file holds.
        conventions: What the user states about the file.

    Raises:
        InputError: If the file is malformed, ambiguous or too large, or does not match `dataset`.
    """
    request = ReadRequest(
        path=resolve_prediction_path(path),
        dataset=dataset.restore_all_labels(),
        split=split,
        conventions=conventions or Conventions(),
        limits=limits,
    )
    if is_keyed_by_video(request.path, limits):
        return read_video_files(request)
    _check_supported_format(request.path)
    try:
        table_file = open_table(request.path, KEY_COLUMNS, limits)
    except InputError:
        if all(_has_any_column(request.path, (name,), limits) for name in ("frame", "phase")):
            return read_video_files(request)
        raise
    return read_prediction_table(request, table_file)


def resolve_prediction_path(path: Path) -> Path:
    """Return the prediction file of a run directory, or any other `path` unchanged."""
    run_file = path / RUN_PREDICTIONS_FILE
    return run_file if run_file.is_file() else path


def is_keyed_by_video(path: Path, limits: TableLimits = DEFAULT_TABLE_LIMITS) -> bool:
    """Return whether `path` identifies frames by file name and frame number, not by frame ID."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if path.is_dir() or suffix == ARRAY_SUFFIX:
        return True
    return suffix == ".txt" and not _has_any_column(path, KEY_COLUMNS, limits)


def _has_any_column(path: Path, column_names: tuple[str, ...], limits: TableLimits) -> bool:
    try:
        open_table(path, column_names, limits)
    except InputError:
        return False
    return True


def _check_supported_format(path: Path) -> None:
    with path.open("rb") as file:
        prefix = b"".join(file.read(64).split())  # An upload has no extension.
    format_names = [
        name for signature, name in _UNSUPPORTED_SIGNATURES.items() if prefix.startswith(signature)
    ]
    if path.suffix.lower() in _UNSUPPORTED_SUFFIXES:
        format_names = [path.suffix.lower()]
    if format_names:
        raise FileFormatError(
            f"{path} is a {format_names[0]} file, which is not supported. Provide a Parquet or "
            "CSV table, as `lls48.Predictions(frame_ids, scores).write(path)` writes it, or a "
            "directory with a .npy file for each video."
        )
