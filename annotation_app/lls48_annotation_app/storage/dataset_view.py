"""Present a project's frames as a `Dataset`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lls48.data.columns import FRAME_SCHEMA, build_multi_label_column, build_single_label_column
from lls48.data.dataset import Dataset
from lls48_annotation_app.storage.clips import Clip
from lls48_annotation_app.storage.database import Database
from lls48_annotation_app.storage.frames import load_frame_clip_ids
from lls48_annotation_app.storage.project import load_settings

UNOFFICIAL_REASON = "the labels are a review project's"


def load_unlabeled_dataset(db: Database) -> Dataset:
    """Return every frame of the project, without labels. Row `i` is the frame with ID `i + 1`."""
    rows = db.execute(
        """
        SELECT frame_id, image, case_name, video, segment, time
        FROM frames JOIN clips ON clips.id = clip_id
        ORDER BY frames.id
        """
    )
    columns = [list(column) for column in zip(*rows, strict=True)]
    settings = load_settings(db)
    return Dataset(
        card=db.dataset_card,
        table=pa.table(columns, schema=FRAME_SCHEMA),
        root=Path(settings.image_root),
        image_directory=settings.image_directory,
        unofficial_reason=UNOFFICIAL_REASON,
    )


def load_labeled_dataset(db: Database, clips: Sequence[Clip]) -> Dataset:
    """Return the frames of `clips`, which must be in order of ID, with their consensus labels."""
    dataset = load_unlabeled_dataset(db)
    keep_mask = np.isin(load_frame_clip_ids(db), [clip.id for clip in clips])
    table = dataset.table.filter(keep_mask)
    segments = pa.array(_split_segments_at_gaps(dataset, keep_mask))
    table = table.set_column(table.column_names.index("segment"), "segment", segments)
    for level in dataset.vocabulary.levels:
        frame_labels = [label for clip in clips for label in clip.state.labels[level]]
        if dataset.vocabulary.is_multi_label(level):
            column = build_multi_label_column(frame_labels)
        else:
            class_indices = [label[0] if label else None for label in frame_labels]
            column = build_single_label_column(class_indices)
        table = table.append_column(level, column)
    return replace(dataset, table=table)


def _split_segments_at_gaps(dataset: Dataset, keep_mask: NDArray[np.bool_]) -> list[str]:
    """Return the segment name of each kept row. A new segment starts after omitted rows."""
    original_names = dataset.get_column("segment")
    new_names = []
    for segment in dataset.get_group_slices("segment"):
        name = original_names[segment.start]
        part_number = 0
        for row_index in range(segment.start, segment.stop):
            if not keep_mask[row_index]:
                continue
            if row_index == segment.start or not keep_mask[row_index - 1]:
                part_number += 1
            new_names.append(name if part_number == 1 else f"{name} part {part_number}")
    return new_names
