"""A board's directory: its configuration, and one track for each version of the labels.

```text
board.json                        BoardConfig
tracks/NAME/track.json            TrackRecord
tracks/NAME/labels/               a copy of the labels, in the plain layout
tracks/NAME/entries/SHA256.json   Entry
files/SHA256.parquet              a submitted file, which all tracks share
private/teams.json                TeamRegistry
```
"""

import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from lls48.data.dataset import Dataset
from lls48.datasets import plain
from lls48.datasets.writer import write_dataset
from lls48.errors import ConfigurationError, InputError
from lls48.evaluation.results import PROTOCOL_VERSION, compute_combined_label_checksum
from lls48.schema import LevelName, Split
from lls48.utils.files import write_text
from lls48.utils.hashing import FileSignature, get_file_signature, hash_text
from lls48.utils.locking import lock_directory
from lls48.utils.output_directory import check_output_directory
from lls48.utils.storage_errors import attribute_write_errors, is_readable_file
from lls48_leaderboard.errors import CorruptBoardError
from lls48_leaderboard.migrations import read_upgraded_record
from lls48_leaderboard.schema import BoardConfig, Entry, TrackRecord

CONFIG_FILE = "board.json"
TRACK_FILE = "track.json"
PRIVATE_DIRECTORY = "private"
TRACK_SUFFIX_LENGTH = 8
"""A track's name ends with this many digits of its salted label checksum."""


def read_board_record[Model: BaseModel](path: Path, model: type[Model]) -> Model:
    """Read a JSON file of a board, or raise `CorruptBoardError`."""
    with _attribute_errors_to_board():
        return read_upgraded_record(path, model)


def write_record(path: Path, record: BaseModel, indent: int | None = 1) -> None:
    """Write `record` as JSON, atomically."""
    write_text(path, record.model_dump_json(indent=indent) + "\n")


def compute_salted_checksum(record: TrackRecord) -> str:
    """Return a commitment to the labels, which anyone can verify once the salt is published."""
    return hash_text(record.salt + record.label_checksum)


@dataclass(frozen=True)
class Track:
    """One version of a dataset's labels and split, with the entries that were scored on it."""

    directory: Path
    record: TrackRecord

    @property
    def name(self) -> str:
        """Such as `lls48-cross-validation-1a2b3c4d`."""
        return self.directory.name

    @cached_property
    def dataset(self) -> Dataset:
        """The track's copy of the labels, which makes a board independent of other directories.

        Raises:
            CorruptBoardError: If the copy is unreadable or was edited.
        """
        with _attribute_errors_to_board():
            dataset = plain.read_dataset(self.directory / "labels")
            checksum = _compute_label_checksum(dataset, self.record.split)
        if checksum != self.record.label_checksum:
            raise CorruptBoardError(
                f"The labels of the track {self.name} were edited. Restore them.",
                hint="To correct labels, run `lls48 leaderboard rescore BOARD --data DIR`.",
            )
        return replace(dataset, unofficial_reason=self.record.unofficial_reason)

    def get_entry_path(self, sha256: str) -> Path:
        """Return the path of the entry for the submitted file with this checksum."""
        return self.directory / "entries" / f"{sha256}.json"

    def list_entries(self) -> list[Entry]:
        """Return the track's entries, oldest first."""
        paths = (self.directory / "entries").glob("*.json")
        entries = [_read_entry_cached(path, get_file_signature(path)) for path in paths]
        return sorted(entries, key=lambda entry: entry.submitted_at)

    def write_entry(self, entry: Entry) -> None:
        """Add `entry` to the track. The caller must hold the board's lock."""
        write_record(self.get_entry_path(entry.sha256), entry, indent=None)

    def write_replaced_by(self, track_name: str | None) -> None:
        """Store which track replaces this one. The caller must hold the board's lock."""
        record = self.record.model_copy(update={"replaced_by": track_name})
        write_record(self.directory / TRACK_FILE, record)


@dataclass(frozen=True)
class TrackSpec:
    """A validated dataset with exactly one split, from which a track can be created."""

    dataset: Dataset
    record: TrackRecord

    @classmethod
    def from_dataset(cls, dataset: Dataset, split: str | None = None) -> Self:
        """Select a split of `dataset`. In a dataset without splits, every case is a test case.

        Args:
            dataset: The labels.
            split: The split's name. `None` selects the dataset's default split.

        Raises:
            InputError: If the split is unknown, or has no labeled test frame.
        """
        if dataset.card.splits:
            split, split_definition = dataset.get_split(split)
        else:
            split = "test"
            split_definition = Split(test=tuple(dataset.cases))
        card = dataset.card.model_copy(update={"splits": {split: split_definition}})
        dataset = replace(dataset, card=card)
        folds_by_level = _find_labeled_folds(dataset)
        folds = {fold for level_folds in folds_by_level.values() for fold in level_folds}
        if not folds:
            raise InputError(
                f"{dataset.name} has no labeled test frame in the split {split}.",
                hint="Check --data.",
            )
        record = TrackRecord(
            dataset_name=dataset.name,
            split=split,
            folds=tuple(sorted(folds)),
            folds_by_level=folds_by_level,
            protocol_version=PROTOCOL_VERSION,
            unofficial_reason=dataset.unofficial_reason,
            label_checksum=_compute_label_checksum(dataset, split),
            salt=secrets.token_hex(16),
        )
        return cls(dataset, record)


class Board:
    """An existing board.

    Args:
        directory: The directory that has `board.json`.

    Raises:
        CorruptBoardError: If `board.json` is missing or invalid.
    """

    def __init__(self, directory: str | Path) -> None:
        self.directory = Path(directory)
        if not is_readable_file(self.directory / CONFIG_FILE):
            raise CorruptBoardError(
                f"{directory} is not a board: it has no {CONFIG_FILE}.",
                hint="Create one with `lls48 leaderboard init`.",
            )
        self.config = read_board_record(self.directory / CONFIG_FILE, BoardConfig)

    @classmethod
    def create(cls, directory: str | Path, config: BoardConfig) -> Self:
        """Create a board without tracks in a new or empty directory, ready to be kept in Git."""
        directory = Path(directory)
        check_output_directory(directory)
        directory.mkdir(parents=True, exist_ok=True)
        ignore_patterns = [".lock", "*.unfinished", f"{PRIVATE_DIRECTORY}/"]
        if config.is_sealed:
            directory.chmod(0o700)
            ignore_patterns += ["tracks/", "files/"]
        _append_lines(directory / ".gitignore", ignore_patterns)
        # Git must not convert the line endings of files that are identified by their checksums.
        _append_lines(directory / ".gitattributes", ["files/** -text"])
        write_record(directory / CONFIG_FILE, config)
        return cls(directory)

    def lock(self) -> AbstractContextManager[None]:
        """Return a context manager that excludes other writers. It is not reentrant."""
        return lock_directory(self.directory, "changing the board")

    def list_tracks(self, *, include_replaced: bool = False) -> list[Track]:
        """Return the tracks by name, by default without those whose labels were corrected."""
        paths = sorted(self.directory.glob(f"tracks/*/{TRACK_FILE}"))
        tracks = [Track(path.parent, read_board_record(path, TrackRecord)) for path in paths]
        return [track for track in tracks if include_replaced or not track.record.replaced_by]

    def get_track(self, name_prefix: str | None = None) -> Track:
        """Return the current track whose name starts with `name_prefix`, or the only one.

        Raises:
            ConfigurationError: Unless exactly one track matches.
        """
        tracks = self.list_tracks()
        if not tracks:
            raise ConfigurationError(
                "The board has no labels yet.",
                hint="Add them with `leaderboard submit --data DIR`.",
            )
        matches = [track for track in tracks if track.name.startswith((name_prefix or "").lower())]
        if len(matches) != 1:
            names = ", ".join(track.name for track in tracks)
            raise ConfigurationError(
                f"track={name_prefix!r} must match exactly one of the board's tracks: {names}."
                if name_prefix
                else f"The board has several tracks, and none was selected: {names}.",
                hint="Select one with --track.",
            )
        return matches[0]

    def find_track(self, spec: TrackSpec) -> Track | None:
        """Return the track, current or replaced, with the labels, split and protocol of `spec`."""
        identity = _get_track_identity(spec.record)
        for track in self.list_tracks(include_replaced=True):
            if _get_track_identity(track.record) == identity:
                return track
        return None

    def add_track(self, spec: TrackSpec) -> Track:
        """Return the track for `spec`, creating it if the board has none."""
        record = spec.record
        with self.lock():
            if track := self.find_track(spec):
                return track
            slug = re.sub(r"[^a-z0-9]+", "-", f"{record.dataset_name} {record.split}".lower())
            suffix = compute_salted_checksum(record)[:TRACK_SUFFIX_LENGTH]
            track_directory = self.directory / "tracks" / f"{slug.strip('-')[:60]}-{suffix}"
            write_dataset(spec.dataset, track_directory / "labels", images=False)
            write_record(track_directory / TRACK_FILE, record)
        return Track(track_directory, record)

    @contextmanager
    def add_track_provisionally(self, spec: TrackSpec) -> Iterator[Track]:
        """Yield `add_track(spec)`, and delete a new track without entries if the block fails."""
        is_new = self.find_track(spec) is None
        track = self.add_track(spec)
        try:
            yield track
        except InputError, OSError:
            with self.lock():
                if is_new and not track.list_entries():
                    shutil.rmtree(track.directory)
            raise


@contextmanager
def _attribute_errors_to_board() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise CorruptBoardError(str(error), hint=error.hint) from None


@lru_cache(maxsize=4096)
def _read_entry_cached(path: Path, signature: FileSignature) -> Entry:
    """Read an entry. `signature` is only part of the cache key."""
    return read_board_record(path, Entry)


def _append_lines(path: Path, lines: list[str]) -> None:
    with attribute_write_errors(path.parent), path.open("a") as file:
        file.writelines(f"{line}\n" for line in lines)


def _get_track_identity(record: TrackRecord) -> tuple[str, str, int, str]:
    return record.dataset_name, record.split, record.protocol_version, record.label_checksum


def _find_labeled_folds(dataset: Dataset) -> dict[LevelName, tuple[int, ...]]:
    fold_indices = dataset.get_test_fold_indices()  # -1 for a frame that no fold tests.
    return {
        level: tuple(sorted(set(fold_indices[dataset.labelled(level)].tolist()) - {-1}))
        for level in dataset.vocabulary.levels
    }


def _compute_label_checksum(dataset: Dataset, split: str) -> str:
    return compute_combined_label_checksum(dataset, dataset.vocabulary.levels, split)
