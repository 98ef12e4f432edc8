"""Write the dataset that a sealed board's participants receive, without any test label."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

import pyarrow as pa

from lls48.data.dataset import Dataset
from lls48.datasets.writer import write_dataset
from lls48.errors import InputError
from lls48.evaluation.template import write_template
from lls48_leaderboard.board import Track

TEMPLATE_FILE = "template.csv"


def write_participant_package(
    track: Track, output_directory: Path, image_dataset: Dataset | None = None
) -> None:
    """Write the frames of `track` and a prediction template.

    Only the training and validation cases of a fixed split keep their labels.

    Args:
        track: The track whose frames and split are written.
        output_directory: A new or empty directory.
        image_dataset: A dataset with the track's frames, whose images are included. A board
            stores no images.

    Raises:
        InputError: If `image_dataset` has other frames.
    """
    dataset = track.dataset
    if image_dataset:
        dataset = _attach_images(track, image_dataset)
    dataset = _remove_test_labels(dataset)

    def write_template_file(root: Path) -> list[str]:
        write_template(dataset, root / TEMPLATE_FILE)
        return []  # Participants edit the template, so the manifest has no checksum for it.

    write_dataset(
        dataset, output_directory, images=bool(image_dataset), write_extra_files=write_template_file
    )


def _attach_images(track: Track, image_dataset: Dataset) -> Dataset:
    labels = track.dataset
    if image_dataset.frame_ids != labels.frame_ids:
        raise InputError(
            f"{image_dataset.root} does not have the frames of the track {track.name}.",
            hint="Check --data.",
        )
    table = _replace_column(labels.table, "image", image_dataset.table["image"])
    return replace(image_dataset, card=labels.card, table=table)


def _remove_test_labels(dataset: Dataset) -> Dataset:
    _, split = dataset.get_split()
    # In cross-validation, every case is a test case.
    cases = () if split.is_cross_validation else chain(split.train, split.validation, *split.folds)
    public_cases = {case.casefold() for case in cases}
    # `take` gives null for a null index.
    row_indices = [
        index if case.casefold() in public_cases else None
        for index, case in enumerate(dataset.get_column("case"))
    ]
    table = dataset.table
    for level in dataset.vocabulary.levels:
        table = _replace_column(table, level, table[level].take(pa.array(row_indices, pa.int64())))
    return replace(dataset, table=table)


def _replace_column(table: pa.Table, name: str, values: pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, values)
