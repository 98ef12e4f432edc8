"""Write a dataset in the plain layout."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import pyarrow as pa

from lls48.data.dataset import Dataset
from lls48.datasets.manifest import Manifest
from lls48.datasets.parsing.class_lookup import format_multi_label
from lls48.datasets.plain import CARD_FILE, IMAGE_DIRECTORY, MANIFEST_FILE
from lls48.errors import InputError
from lls48.schema import Checksums, FileChecksum
from lls48.tables import write_table
from lls48.utils.files import remove_temporary_files, write_bytes, write_text
from lls48.utils.hashing import compute_file_checksum, hash_file
from lls48.utils.output_directory import check_output_directory
from lls48.utils.parallel import WRITER_THREAD_COUNT, map_in_order
from lls48.utils.progress import track_progress

TableFormat = Literal["csv", "parquet"]

_IN_PROGRESS_MARKER = ".being-written"


def write_dataset(
    dataset: Dataset,
    output_directory: str | Path,
    *,
    images: bool = True,
    table: TableFormat = "csv",
    write_extra_files: Callable[[Path], list[str]] | None = None,
) -> None:
    """Write `dataset` in the plain layout, with a checksum manifest.

    Repeating an interrupted call resumes it.

    Args:
        dataset: The frames and labels to write.
        output_directory: A new or empty directory.
        images: Whether to copy the images. If false, the frame table has no `image` column.
        table: The file format of the frame table.
        write_extra_files: A callback that writes more files into the directory that it receives,
            and returns their relative paths, which are added to the manifest.

    Raises:
        InputError: If `output_directory` contains other files, or if an image is missing, differs
            from the source dataset's manifest or does not decode.
    """
    root = Path(output_directory)
    check_output_directory(root, [_IN_PROGRESS_MARKER])
    write_text(root / _IN_PROGRESS_MARKER, "")
    remove_temporary_files(root)

    checksums = _copy_images(dataset, root) if images else []
    _remove_stale_images(root, {checksum.path for checksum in checksums})

    table_name = f"frames.{table}"
    frame_table = _format_multi_label_columns(dataset)
    write_table(root / table_name, frame_table if images else frame_table.drop_columns("image"))
    write_text(root / CARD_FILE, dataset.card.model_dump_json(indent=1, exclude_none=True) + "\n")
    extra_names = write_extra_files(root) if write_extra_files else []

    for name in (table_name, CARD_FILE, *extra_names):
        checksums.append(compute_file_checksum(root, name))
    write_text(root / MANIFEST_FILE, Checksums(files=tuple(checksums)).model_dump_json())
    (root / _IN_PROGRESS_MARKER).unlink()


def convert_dataset(
    dataset: Dataset, output_directory: Path, *, images: bool = True, table: TableFormat = "csv"
) -> list[Path]:
    """Copy a dataset with `write_dataset`, and report label edits that the copy includes.

    Returns:
        The label files that differ from the source dataset's manifest. The copy has new
        checksums, so verifying it no longer reveals these edits.
    """
    edited_paths = Manifest.from_directory(dataset.root).find_edited_label_files()
    write_dataset(dataset, output_directory, images=images, table=table)
    return edited_paths


def _format_multi_label_columns(dataset: Dataset) -> pa.Table:
    """Return the frame table with each list of class indices formatted as text."""
    table = dataset.table
    for level in filter(dataset.vocabulary.is_multi_label, dataset.vocabulary.levels):
        texts = [format_multi_label(label) for label in dataset.get_column(level)]
        column_index = table.column_names.index(level)
        table = table.set_column(column_index, level, pa.array(texts, pa.string()))
    return table


def _copy_images(dataset: Dataset, root: Path) -> list[FileChecksum]:
    image_names = [name for name in dict.fromkeys(dataset.get_column("image")) if name]
    image_source = dataset.images  # The first access extracts frames from videos, if necessary.
    source_manifest = Manifest.from_directory(dataset.root)

    def copy_image(name: str) -> FileChecksum:
        source_path = dataset.root / dataset.image_directory / name
        try:
            content = source_path.read_bytes()
        except FileNotFoundError:
            message = f"The image {source_path} is missing."
            if image_source.compact_stores:
                message += " A compact download stores only resized frames."
            hint = "Pass --labels-only to write the labels without images."
            raise InputError(message, hint=hint) from None
        checksum = FileChecksum.from_content(f"{IMAGE_DIRECTORY}/{name}", content)
        source_manifest.check_image(source_path, content, checksum.sha256)
        output_path = root / checksum.path
        if not output_path.exists() or hash_file(output_path) != checksum.sha256:
            write_bytes(output_path, content)
        return checksum

    checksums = []
    with track_progress("Copying images", len(image_names)) as advance_progress:
        for checksum in map_in_order(copy_image, image_names, WRITER_THREAD_COUNT):
            checksums.append(checksum)
            advance_progress(1)
    return checksums


def _remove_stale_images(root: Path, expected_paths: set[str]) -> None:
    """Delete images that an interrupted call copied, but that are no longer in the dataset."""
    for path in (root / IMAGE_DIRECTORY).rglob("*"):
        if path.is_file() and path.relative_to(root).as_posix() not in expected_paths:
            path.unlink()
