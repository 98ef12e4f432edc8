"""The `Dataset` class, which every reader returns."""

__lazy_modules__ = ["lls48.frames.source", "pandas"]

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from lls48.data.columns import build_label_array
from lls48.errors import ConfigurationError
from lls48.frames.source import ImageSource
from lls48.schema import Actions, Clip, DatasetCard, Frame, LevelName, Procedure, Split, Vocabulary
from lls48.schema.vocabulary import normalize_level_name
from lls48.utils.text import format_truncated_list

_ROWS_PER_BATCH = 4096


@dataclass(frozen=True)
class Fold:
    """The training, validation and test data of one model. Their cases are disjoint."""

    index: int
    train: "Dataset"
    validation: "Dataset"
    """Empty unless the split defines validation cases."""
    test: "Dataset"


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """An immutable table of labeled frames, sorted by case, video and time.

    A case is one surgical procedure, a video is one recording of it, and a segment is a contiguous
    sequence of a video's frames. Create a dataset with `lls48.open_dataset`.
    """

    card: DatasetCard
    """The name, vocabulary and splits."""
    table: pa.Table
    """One row per frame: the `FRAME_SCHEMA` columns, then each level's labels, null if missing."""
    root: Path
    """The dataset's directory."""
    image_directory: str
    """The directory of the images, relative to `root`."""
    unofficial_reason: str | None
    """Why these are not a publisher's complete labels, or None if they are."""
    extract_images: Callable[["Dataset"], None] | None = None
    """Extracts the images from videos. It is called on the first access to `images`."""
    unfiltered_dataset: "Dataset | None" = None
    """The dataset before frames without an image were removed, if any were."""

    def __len__(self) -> int:
        return int(self.table.num_rows)

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {len(self.cases)} cases, {len(self):,} frames>"

    @property
    def name(self) -> str:
        """The dataset's name, such as `CholecT50`."""
        return self.card.name

    @property
    def vocabulary(self) -> Vocabulary:
        """The classes of each label level."""
        return self.card.vocabulary

    @property
    def actions(self) -> Actions:
        """The triplet classes. Raises `ConfigurationError` if the vocabulary has none."""
        if self.vocabulary.actions is None:
            raise ConfigurationError(f"{self.name} has no action triplets in its vocabulary.")
        return self.vocabulary.actions

    @cached_property
    def frame_ids(self) -> list[str]:
        """The identifier of each frame."""
        return self.get_column("frame_id")

    @cached_property
    def cases(self) -> list[str]:
        """The distinct case names, in row order."""
        return list(self.table["case"].filter(self.get_group_start_mask("case")).to_pylist())

    @property
    def has_clips(self) -> bool:
        """Whether any video has more than one segment."""
        segment_count = self.get_group_start_mask("segment").sum()
        return bool(segment_count > self.get_group_start_mask("video").sum())

    @cached_property
    def images(self) -> ImageSource:
        """The images: `images[row]` reads and decodes one as `[height, width, 3]` RGB."""
        if self.extract_images:
            self.extract_images(self)
        paths = [image and f"{self.image_directory}/{image}" for image in self.get_column("image")]
        return ImageSource(self.root, paths, self.frame_ids)

    def labels(self, level: LevelName = "triplet") -> NDArray[np.signedinteger[Any]]:
        """Return the labels of `level`, with -1 where a label is missing.

        Returns:
            Class indices of shape `[frame_count]` or, for a multi-label level, multi-hot labels
            of shape `[frame_count, num_classes]`.

        Raises:
            ConfigurationError: If the dataset does not have `level`.
        """
        column = self.table[self.resolve_level(level)].combine_chunks()
        return build_label_array(column, len(self.vocabulary.names(level)))

    def labelled(self, level: LevelName = "triplet") -> NDArray[np.bool_]:
        """Return a `[frame_count]` mask of the frames labeled at `level`, even as "no action"."""
        return np.asarray(self.table[self.resolve_level(level)].is_valid().to_numpy())

    def resolve_level(self, name: str | None = None) -> LevelName:
        """Return the level that `name` spells, or the finest level if `name` is None.

        Raises:
            ConfigurationError: If the dataset has no such level.
        """
        levels = self.vocabulary.levels
        requested_level = name and normalize_level_name(name)
        for level in reversed(levels):
            if requested_level in (None, level):
                return level
        description = "label level" if name is None else f"level {name!r}"
        raise ConfigurationError(
            f"{self.name} has no {description}. Its levels: {', '.join(levels) or 'none'}."
        )

    def get_column(self, name: str) -> list[Any]:
        """Return the column `name` of `table` as Python values."""
        return list(self.table[name].to_pylist())

    def get_row_index(self, frame_id: str) -> int:
        """Return the row of `frame_id`, or raise `ConfigurationError` if there is none."""
        row_index = int(pc.index(self.table["frame_id"], frame_id).as_py())
        if row_index < 0:
            example = f" Its frames are named like {self.frame_ids[0]}." if len(self) else ""
            raise ConfigurationError(f"{self.name} has no frame {frame_id!r}.{example}")
        return row_index

    def get_group_slices(self, column: str) -> list[slice]:
        """Return the row range of each group, where `column` is `case`, `video` or `segment`."""
        start_rows = np.flatnonzero(self.get_group_start_mask(column)).tolist()
        return [slice(start, stop) for start, stop in pairwise([*start_rows, len(self)])]

    def get_group_start_mask(self, column: str) -> NDArray[np.bool_]:
        """Return a `[frame_count]` mask of the first row of each `case`, `video` or `segment`."""
        values = self.table[column]
        start_mask = np.ones(len(self), bool)
        start_mask[1:] = pc.not_equal(values[1:], values[:-1]).to_numpy()
        if column == "segment":  # A segment's name is unique only within its video.
            start_mask |= self.get_group_start_mask("video")
        return start_mask

    def get_split(self, name: str | None = None) -> tuple[str, Split]:
        """Return the name and the definition of a split.

        Args:
            name: Matched case-insensitively. The default is the first cross-validation,
                otherwise the first split.

        Raises:
            ConfigurationError: If the dataset has no such split.
        """
        splits = self.card.splits
        if not splits:
            raise ConfigurationError(f"{self.name} has no splits. Add one to its dataset.json.")
        name = name or max(splits, key=lambda key: splits[key].is_cross_validation)
        for split_name, definition in splits.items():
            if split_name.casefold() == name.casefold():
                return split_name, definition
        raise ConfigurationError(
            f"{self.name} has no split {name!r}. Choose from: {', '.join(splits)}."
        )

    def folds(self, split: str | None = None) -> list[Fold]:
        """Return every fold of a cross-validation, or the single fold of a fixed split.

        Args:
            split: The name of the split. The default is the first cross-validation, otherwise
                the first split.
        """
        _, definition = self.get_split(split)
        return [
            Fold(
                index=index,
                train=self.select(cases.train, missing_ok=True),
                validation=self.select(cases.validation, missing_ok=True),
                test=self.select(cases.test, missing_ok=True),
            )
            for index, cases in enumerate(definition.get_fold_cases())
        ]

    def fold(self, index: int = 0, split: str | None = None) -> Fold:
        """Return `folds(split)[index]`, or raise `ConfigurationError` if it is out of range."""
        folds = self.folds(split)
        if not 0 <= index < len(folds):
            raise ConfigurationError(
                f"There is no fold {index}. Fold indices range from 0 to {len(folds) - 1}."
            )
        return folds[index]

    def get_test_fold_indices(self, split: str | None = None) -> NDArray[np.int64]:
        """Return, for each frame, the first fold whose test set contains it, or -1."""
        _, definition = self.get_split(split)
        fold_indices = np.full(len(self), -1)
        for index, cases in reversed(list(enumerate(definition.get_fold_cases()))):
            fold_indices[self._get_case_mask(cases.test)] = index
        return fold_indices

    def find_unassigned_cases(self, split: str | None = None) -> list[str]:
        """Return the cases that `split` does not list, which are neither trained on nor scored."""
        _, definition = self.get_split(split)
        subsets = (definition.train, definition.validation, definition.test, *definition.folds)
        assigned_cases = {case.casefold() for case in chain(*subsets)}
        return [case for case in self.cases if case.casefold() not in assigned_cases]

    def select(self, cases: Iterable[str], *, missing_ok: bool = False) -> "Dataset":
        """Return the frames of `cases`, which are matched case-insensitively.

        Raises:
            ConfigurationError: If the dataset lacks one of `cases`, unless `missing_ok` is true.
        """
        requested_cases = [cases] if isinstance(cases, str) else list(cases)
        present_cases = {case.casefold() for case in self.cases}
        missing = [repr(case) for case in requested_cases if case.casefold() not in present_cases]
        if missing and not missing_ok:
            raise ConfigurationError(
                f"{self.name} has no case {format_truncated_list(missing)}. Its cases are "
                f"{format_truncated_list(self.cases) or 'none'}. "
                "Pass missing_ok=True to skip missing cases."
            )
        return self.where(self._get_case_mask(requested_cases))

    def where(self, mask: ArrayLike) -> "Dataset":
        """Return the frames for which `mask` is true. Scores on a subset are unofficial.

        Raises:
            ConfigurationError: If `mask` is not a boolean array of shape `[frame_count]`.
        """
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.shape != (len(self),):
            raise ConfigurationError(
                f"mask must have dtype bool and shape ({len(self)},), one value for each frame, "
                f"but has dtype {mask.dtype} and shape {mask.shape}."
            )
        if mask.all():
            return self
        return replace(
            self,
            table=self.table.filter(mask),
            unofficial_reason=self.unofficial_reason or "only part of the dataset was selected",
            unfiltered_dataset=None,
        )

    def restore_all_labels(self) -> "Dataset":
        """Return the dataset with the labeled frames that were removed for lack of an image."""
        if self.unfiltered_dataset is None:
            return self
        return replace(self.unfiltered_dataset, card=self.card)

    def frames(self) -> Iterator[Frame]:
        """Yield each frame's metadata and labels, in row order."""
        for batch in self.table.to_batches(max_chunksize=_ROWS_PER_BATCH):
            yield from (Frame(**row) for row in batch.to_pylist())

    def clips(self) -> Iterator[Clip]:
        """Yield each segment. A video that was not cut into clips is one segment."""
        for (case, video, segment), frames in groupby(
            self.frames(), lambda frame: (frame.case, frame.video, frame.segment)
        ):
            yield Clip(segment=segment, case=case, video=video, frames=tuple(frames))

    def procedures(self) -> Iterator[Procedure]:
        """Yield each case with its clips."""
        for case, clips in groupby(self.clips(), lambda clip: clip.case):
            yield Procedure(case=case, clips=tuple(clips))

    def to_pandas(self) -> pd.DataFrame:
        """Convert `table` to a data frame. A multi-label cell is an array of class indices."""
        nullable_dtypes = {pa.int16(): pd.Int16Dtype()}
        data_frame: pd.DataFrame = self.table.to_pandas(types_mapper=nullable_dtypes.get)
        return data_frame

    def compute_label_checksum(self, level: LevelName = "triplet", split: str | None = None) -> str:
        """Return the SHA-256 of everything that a score depends on. Results store this value.

        It is independent of the format of the label files, and of the names of the classes.
        """
        digest = hashlib.sha256("\n".join(self.frame_ids).casefold().encode())
        for array in (
            self.labels(level),
            self.get_test_fold_indices(split),
            self.get_group_start_mask("video"),
            self.get_group_start_mask("segment"),
        ):
            digest.update(array.astype("<i2").tobytes())
        if level == "triplet":
            triplets = [
                [triplet.instrument, triplet.verb, triplet.target, triplet.null]
                for triplet in self.actions.triplets
            ]
            digest.update(json.dumps(triplets).encode())
        return digest.hexdigest()

    def _get_case_mask(self, cases: Iterable[str]) -> NDArray[np.bool_]:
        requested_cases = {case.casefold() for case in cases}
        is_requested = np.array([case.casefold() in requested_cases for case in self.cases], bool)
        return is_requested.repeat(self._case_frame_counts)

    @cached_property
    def _case_frame_counts(self) -> NDArray[np.int64]:
        return np.diff(np.flatnonzero(self.get_group_start_mask("case")), append=len(self))
