"""List the dataset readers, and select one by the contents of a directory."""

from itertools import product
from pathlib import Path

from lls48.data.dataset import Dataset
from lls48.datasets import cholec80, cholect45, cholect50, lls48, plain
from lls48.datasets.class_names import (
    CLASS_NAMES_FILE,
    ClassNames,
    apply_class_names,
    find_class_names_file,
)
from lls48.datasets.reader import DatasetReader
from lls48.errors import ConfigurationError, OutputExistsError
from lls48.utils.paths import get_data_directory

READERS: tuple[DatasetReader, ...] = (
    plain.READER,
    lls48.READER,
    cholect50.READER,
    cholect45.READER,
    cholec80.READER,
)
"""Every supported format. The first whose marker matches reads a directory."""


def open_dataset(
    directory: str | Path | None = None,
    names: ClassNames | None = None,
    *,
    label_fps: float | None = None,
) -> Dataset:
    """Open LLS48, CholecT45, CholecT50, Cholec80 or a dataset in the plain layout.

    The format is detected from the contents of the directory. No image is read.

    Args:
        directory: The dataset directory. Defaults to `$LLS48_DATA`, then to the directory that
            `lls48 download` installs into.
        names: Class names for phases, steps and tasks: a table with the columns `level`, `number`
            and `name`, or a mapping such as `{"step": {0: "Access"}}`. Defaults to `names.csv` or
            `names.xlsx` in `directory`.
        label_fps: Frame numbers per second in Cholec80 phase files. `None` reads it from
            `numbering.json`, or infers it.

    Returns:
        The frames with their labels, sorted by case, video and time.

    Raises:
        ConfigurationError: If `directory` contains no dataset, or if `label_fps` is out of range
            or does not apply to the format.
        InputError: If a label file is malformed, or its frame rate cannot be inferred.
    """
    root = get_data_directory(directory)
    reader = find_reader(root)
    if reader is None:
        raise _create_no_dataset_error(root)
    options = _select_options(reader, root, label_fps=label_fps)
    dataset = reader.read(root, **options)
    if names is None:
        names = find_class_names_file(root)
    return dataset if names is None else apply_class_names(dataset, names)


def find_reader(root: Path) -> DatasetReader | None:
    """Return the reader of the dataset in `root`, or `None` if no marker matches."""
    return next((reader for reader in READERS if reader.matches_directory(root)), None)


def find_manifest_path(root: Path) -> Path | None:
    """Return the path of the checksum manifest in `root`, or `None` if the format has none.

    The file may be missing. If the dataset has lost its marker file, the result is any format's
    manifest that exists, so that verification can still name the lost file.
    """
    if reader := find_reader(root):
        return root / reader.manifest if reader.manifest else None
    candidates = (root / reader.manifest for reader in READERS if reader.manifest)
    return next(filter(Path.exists, candidates), None)


def check_not_dataset_table(path: Path) -> None:
    """Check that an output file would not be loaded as a table of a dataset.

    The table names of all formats are reserved in any dataset directory, even if no such file
    exists yet.

    Raises:
        OutputExistsError: If `path` has a reserved name.
    """
    tables = [CLASS_NAMES_FILE, *(table for reader in READERS for table in reader.tables)]
    for candidate, table in product((path.absolute(), path.resolve()), tables):
        # Many file systems ignore letter case.
        if not candidate.as_posix().lower().endswith(f"/{table.lower()}"):
            continue
        root = candidate.parents[table.count("/")]
        if find_reader(root):
            raise OutputExistsError(
                f"{path} is reserved for a table of the dataset in {root}. Choose another name."
            )


def _select_options(reader: DatasetReader, root: Path, **options: object) -> dict[str, object]:
    """Return the options that are not `None`, after checking that `reader` accepts them."""
    selected_options = {name: value for name, value in options.items() if value is not None}
    for name, value in selected_options.items():
        if name not in reader.options:
            formats = ", ".join(
                candidate.name for candidate in READERS if name in candidate.options
            )
            raise ConfigurationError(
                f"{name}={value} applies only to the {formats} format, but {root} is in the "
                f"{reader.name} format."
            )
    return selected_options


def _create_no_dataset_error(root: Path) -> ConfigurationError:
    hint = "Pass the dataset directory with --data, or run `lls48 download` to install LLS48."
    if not root.is_dir():
        return ConfigurationError(f"There is no dataset directory {root}.", hint=hint)
    for neighbor in (root.parent, *sorted(root.iterdir())):
        if neighbor.is_dir() and find_reader(neighbor):
            return ConfigurationError(
                f"{root} is not a dataset directory, but {neighbor} is.",
                hint="Pass that directory with --data.",
            )
    markers = ", ".join(marker for reader in READERS for marker in reader.markers)
    return ConfigurationError(f"{root} contains no dataset: no file matches {markers}.", hint=hint)
