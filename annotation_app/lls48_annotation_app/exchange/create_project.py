"""Create a project from a dataset."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from lls48.data.dataset import Dataset
from lls48.datasets.parsing.class_lookup import ClassLookup
from lls48.datasets.plain import read_privacy_flags
from lls48.errors import ConfigurationError, InputError
from lls48.schema import Actions, LevelName, Triplet, Vocabulary
from lls48.utils.text import format_count, format_truncated_list
from lls48_annotation_app.domain.clip_names import get_clip_name
from lls48_annotation_app.domain.clip_state import ClipState, check_blind_fraction
from lls48_annotation_app.domain.labels import FrameLabel
from lls48_annotation_app.domain.roles import CLI_USER
from lls48_annotation_app.storage import audit_log, clips, frames
from lls48_annotation_app.storage.database import Database
from lls48_annotation_app.storage.project import Project, create_database, set_image_location

MAX_CLIP_LENGTH = 9
"""In frames. The keys 1 to 9 each select one frame."""
SPLIT_CLIP_LENGTH = 5
"""The length of the clips into which a segment longer than `MAX_CLIP_LENGTH` is split."""
DEFAULT_BLIND_FRACTION = 0.1
BLIND_SAMPLING_SEED = 0

MINIMAL_VOCABULARY = Vocabulary(
    actions=Actions(
        instruments=("instrument",),
        verbs=("null_verb",),
        targets=("null_target",),
        triplets=(Triplet(instrument=0, verb=0, target=0, null=True),),
    )
)
"""For a project without classes, whose users can still hide clips and propose triplets."""

type LabelColumns = dict[LevelName, list[FrameLabel]]
"""For each level, the label of every row of the dataset."""


def create_project(
    directory: Path,
    dataset: Dataset,
    vocabulary: Vocabulary | None = None,
    blind_fraction: float | None = None,
) -> Project:
    """Create a project that contains every frame of a dataset. The images are not copied.

    Args:
        directory: A new or empty directory.
        dataset: The frames to review, with or without labels.
        vocabulary: Classes that replace the dataset's. Existing labels are mapped by class name.
        blind_fraction: The fraction of clips that two raters label independently. The default is
            `DEFAULT_BLIND_FRACTION` for a dataset without labels, and otherwise 0.

    Raises:
        ConfigurationError: If `vocabulary` cannot represent every label of `dataset`, or
            `blind_fraction` is outside 0 to 1.
        InputError: If `directory` is not empty.
    """
    vocabulary = vocabulary or dataset.vocabulary
    if not vocabulary.levels:
        vocabulary = MINIMAL_VOCABULARY
    for level in dataset.vocabulary.levels:
        if level not in vocabulary.levels and dataset.labelled(level).any():
            raise ConfigurationError(
                f"{dataset.name} has {level} labels, but the vocabulary has no {level} level. "
                "Add it, so that no label is lost."
            )
    labels = {level: _map_labels(dataset, vocabulary, level) for level in vocabulary.levels}
    if blind_fraction is None:
        has_labels = any(label is not None for column in labels.values() for label in column)
        blind_fraction = 0 if has_labels else DEFAULT_BLIND_FRACTION
    check_blind_fraction(blind_fraction)
    with create_database(directory, dataset.images.root, dataset.image_directory) as db:
        db.add_vocabulary_version(dataset.card, vocabulary)
        clip_count = _insert_clips(db, dataset, labels, blind_fraction)
        summary = f"{format_count(clip_count, 'clip')} of {dataset.name}"
        audit_log.append_event(db, CLI_USER, "start", summary)
    return Project(directory)


def relocate_dataset(project: Project, dataset: Dataset) -> None:
    """Record that the project's images are now those of `dataset`.

    Raises:
        InputError: If `dataset` does not have every frame of the project, at the same image path.
    """
    image_paths = dict(zip(dataset.frame_ids, dataset.get_column("image"), strict=True))
    with project.begin_write() as db:
        if missing_frames := frames.load_image_paths(db).items() - image_paths.items():
            missing_frame_ids = sorted(frame_id for frame_id, _ in missing_frames)
            raise InputError(
                f"The dataset in {dataset.root} is missing frames of this project: "
                f"{format_truncated_list(missing_frame_ids)}.",
                hint="Check --data.",
            )
        set_image_location(db, dataset.root, dataset.image_directory)


def _map_labels(dataset: Dataset, vocabulary: Vocabulary, level: LevelName) -> list[FrameLabel]:
    """Return the dataset's labels at `level` as class indices of `vocabulary`, matched by name."""
    if level not in dataset.vocabulary.levels:
        return [None] * len(dataset)
    source_names = dataset.vocabulary.names(level)
    source_labels = [
        [label] if isinstance(label, int) else label for label in dataset.get_column(level)
    ]
    class_lookup = ClassLookup(vocabulary, level)
    index_mapping = {}
    for source_index in sorted({index for label in source_labels for index in label or ()}):
        name = source_names[source_index]
        # A class with a placeholder name, such as a step of LLS48, is matched by its index.
        is_placeholder = name == f"{level} {source_index}"
        try:
            index_mapping[source_index] = class_lookup.parse_class(
                str(source_index) if is_placeholder else name
            )
        except KeyError:
            raise ConfigurationError(
                f"{dataset.name} has labels of the {level} {name!r}, which is not in the "
                "vocabulary. Add it, so that no label is lost."
            ) from None
    if dataset.vocabulary.is_multi_label(level) and not vocabulary.is_multi_label(level):
        raise ConfigurationError(
            f"{dataset.name} has several {level}s per frame, but the vocabulary's {level} level "
            "is single-label. Set its multi_label to true."
        )
    return [
        None if label is None else tuple(sorted(index_mapping[index] for index in label))
        for label in source_labels
    ]


def _iter_source_clips(dataset: Dataset, source_clip_names: list[str]) -> Iterator[slice]:
    """Yield each segment's rows, split where the segment joins adjacent source clips."""
    for segment in dataset.get_group_slices("segment"):
        start = segment.start
        for _, group in groupby(source_clip_names[segment]):
            stop = start + len(list(group))
            yield slice(start, stop)
            start = stop


def _iter_clips(dataset: Dataset, source_clip_names: list[str]) -> Iterator[tuple[str, slice]]:
    """Yield each clip's name and rows. The parts of a split clip take their first frame's ID."""
    for rows in _iter_source_clips(dataset, source_clip_names):
        if rows.stop - rows.start <= MAX_CLIP_LENGTH:
            yield source_clip_names[rows.start], rows
            continue
        for start in range(rows.start, rows.stop, SPLIT_CLIP_LENGTH):
            yield dataset.frame_ids[start], slice(start, min(start + SPLIT_CLIP_LENGTH, rows.stop))


def _insert_clips(
    db: Database, dataset: Dataset, labels: LabelColumns, blind_fraction: float
) -> int:
    """Insert all clips and their frames, and return the number of clips."""
    frame_rows = list(zip(*map(dataset.get_column, frames.FRAME_COLUMNS), strict=True))
    source_clip_names = [get_clip_name(segment, image) for _, image, segment, _ in frame_rows]
    named_slices = list(_iter_clips(dataset, source_clip_names))
    clip_count = len(named_slices)
    random_ranks = np.random.default_rng(BLIND_SAMPLING_SEED).permutation(clip_count)
    blind_mask = (random_ranks < round(blind_fraction * clip_count)).tolist()
    cases = dataset.get_column("case")
    videos = dataset.get_column("video")
    privacy_flags = read_privacy_flags(dataset.root)
    for clip_index, (name, rows) in enumerate(named_slices):
        clip_labels = {level: tuple(column[rows]) for level, column in labels.items()}
        clip = clips.Clip(
            id=clip_index + 1,
            name=name,
            case=cases[rows.start],
            video=videos[rows.start],
            state=ClipState.from_imported_labels(clip_labels, is_blind=blind_mask[clip_index]),
            privacy_flag=privacy_flags.get(source_clip_names[rows.start]),
        )
        clips.insert_clip(db, clip)
        frames.insert_frames(db, clip.id, frame_rows[rows])
    return clip_count
