"""Verify a dataset's files, and classify each defect."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lls48.data.dataset import Dataset
from lls48.datasets.install_manifest import (
    get_labels_only_marker,
    is_frame_path,
    read_install_manifests,
)
from lls48.datasets.reader import Problem
from lls48.datasets.registry import find_manifest_path, find_reader, open_dataset
from lls48.errors import InputError
from lls48.frames.duplicates import find_duplicate_cases
from lls48.frames.image_io import decode_image, is_truncated
from lls48.frames.perceptual_hash import PerceptualHashes, hash_frames
from lls48.frames.source import COMPACT_DIRECTORY
from lls48.frames.store import FrameStore
from lls48.schema import Checksums, FileChecksum
from lls48.utils.parallel import map_in_order
from lls48.utils.paths import get_data_directory, has_image_extension
from lls48.utils.progress import track_progress
from lls48.utils.serialization import read_record

SAMPLED_FRAMES_PER_CASE = 8
"""For duplicate detection. Decoding every image takes many times as long as hashing its file."""


@dataclass(frozen=True, kw_only=True)
class VerificationReport:
    """The result of `verify_dataset`."""

    intact_file_count: int
    problems: list[Problem]
    has_checksums: bool
    """False if the dataset has no manifest, in which case images were only decoded."""
    omitted_image_count: int
    """The number of images that a labels-only download did not install."""
    unofficial_reason: str | None
    """Why scores on this copy are unofficial, or `None` if they are official."""

    @property
    def is_ok(self) -> bool:
        return not self.problems

    def to_dict(self) -> dict[str, Any]:
        """Return the output of `lls48 verify --json`, whose keys are a stable format."""
        return {
            "ok": self.is_ok,
            "intact": self.intact_file_count,
            "problems": [
                {"path": problem.path, "fault": problem.kind, "detail": problem.detail}
                for problem in self.problems
            ],
            "by_checksum": self.has_checksums,
            "left_out": self.omitted_image_count,
            "unofficial": self.unofficial_reason,
        }


def verify_dataset(
    directory: str | Path | None = None, *, label_fps: float | None = None
) -> VerificationReport:
    """Find missing, truncated and altered files, and cases that duplicate a recording.

    Files are compared with the dataset's checksums. Without checksums, the images are decoded.

    Args:
        directory: The dataset directory, with the same default as in `open_dataset`.
        label_fps: Passed to `open_dataset`.

    Raises:
        InputError: If the labels cannot be read and there are no checksums to identify the
            corrupt file, or if the only source of checksums is malformed.
    """
    root = get_data_directory(directory)
    installed_checksums = {
        checksum.path: checksum
        for manifest in read_install_manifests(root).values()
        for checksum in manifest.files
    }
    manifest_checksums, dataset_problems = _read_manifest(
        root, has_fallback=bool(installed_checksums)
    )
    checksums = manifest_checksums | installed_checksums

    paths = list(checksums)
    unofficial_reason: str | None
    try:
        dataset = open_dataset(root, label_fps=label_fps)
        unofficial_reason = dataset.unofficial_reason
        if (reader := find_reader(root)) and reader.check:
            dataset_problems += reader.check(dataset)
        paths = paths or list(dict.fromkeys(filter(None, dataset.images.paths)))
    except (InputError, OSError) as error:
        if not checksums:
            raise
        dataset = None
        unofficial_reason = "the labels cannot be read"
        dataset_problems.append(Problem("labels", "unreadable", str(error)))

    compact_stores = FrameStore.open_all(root / COMPACT_DIRECTORY)
    dataset_problems += _check_compact_stores(root, compact_stores)
    if dataset:
        dataset_problems += _check_duplicate_cases(dataset)

    checker = _FileChecker(root, checksums, installed_checksums, compact_stores)
    file_problems = checker.check_files(paths)
    intact_file_count = len(paths) - len(file_problems)
    if get_labels_only_marker(root).exists():
        file_problems = [problem for problem in file_problems if problem.kind != "not downloaded"]
    reported_paths = {problem.path for problem in file_problems}
    other_problems = [problem for problem in dataset_problems if problem.path not in reported_paths]
    return VerificationReport(
        intact_file_count=intact_file_count,
        problems=file_problems + other_problems,
        has_checksums=bool(checksums),
        omitted_image_count=len(paths) - intact_file_count - len(file_problems),
        unofficial_reason=unofficial_reason,
    )


def _read_manifest(
    root: Path, *, has_fallback: bool
) -> tuple[dict[str, FileChecksum], list[Problem]]:
    """Return the checksums by path, and any problem of the manifest itself.

    A malformed manifest raises, unless `has_fallback` says that other checksums are available.
    """
    path = find_manifest_path(root)
    if path is None:
        return {}, []
    name = path.relative_to(root).as_posix()
    if not path.exists():
        reader = find_reader(root)
        return {}, [Problem(name, "missing")] if reader and reader.is_manifest_required else []
    try:
        return {checksum.path: checksum for checksum in read_record(path, Checksums).files}, []
    except InputError as error:
        if not has_fallback:
            raise
        return {}, [Problem(name, "unreadable", str(error))]


def _check_compact_stores(root: Path, stores: Sequence[FrameStore]) -> list[Problem]:
    return [
        Problem(shard.relative_to(root).as_posix(), "altered", "compact frames")
        for store in stores
        for shard in store.find_corrupt_shards()
    ]


def _check_duplicate_cases(dataset: Dataset) -> list[Problem]:
    """Report each case whose evenly spaced frames match those of an earlier case."""
    # Without `extract_images`, accessing the images does not extract frames from videos.
    images = replace(dataset, extract_images=None).images

    def hash_case(rows: slice) -> PerceptualHashes:
        sampled_rows = np.linspace(rows.start, rows.stop - 1, SAMPLED_FRAMES_PER_CASE, dtype=int)
        frames = []
        for row in np.unique(sampled_rows):
            with suppress(InputError, OSError):  # `_FileChecker` reports an unreadable image.
                frames.append(images[row])
        return hash_frames(frames)

    case_hashes = map_in_order(hash_case, dataset.get_group_slices("case"))
    hashes_by_case = dict(zip(dataset.cases, case_hashes, strict=True))
    return [
        Problem(duplicate, "duplicate", f"same recording as the case {original}")
        for original, duplicate in find_duplicate_cases(hashes_by_case)
    ]


class _FileChecker:
    """Checks each file against its checksum or, if it has none, by decoding it as an image."""

    def __init__(
        self,
        root: Path,
        checksums: Mapping[str, FileChecksum],
        installed_checksums: Mapping[str, FileChecksum],
        compact_stores: Sequence[FrameStore],
    ) -> None:
        self._root = root
        self._checksums = checksums
        self._installed_checksums = installed_checksums
        self._compact_stores = compact_stores
        self._path_by_sha256 = {checksum.sha256: path for path, checksum in checksums.items()}

    def check_files(self, paths: Sequence[str]) -> list[Problem]:
        problems = []
        with track_progress("Verifying", len(paths)) as advance_progress:
            for problem in map_in_order(self._check_file, paths):
                if problem:
                    problems.append(problem)
                advance_progress(1)
        return problems

    def _check_file(self, path: str) -> Problem | None:
        try:
            content = (self._root / path).read_bytes()
        except FileNotFoundError:
            return self._classify_missing_file(path)
        except OSError as error:
            return Problem(path, "unreadable", error.strerror or "")
        if path in self._checksums:
            return self._compare_with_checksum(path, content)
        return _check_image_decodes(path, content)

    def _classify_missing_file(self, path: str) -> Problem | None:
        expected = self._checksums.get(path)
        if expected and any(
            store.checksums_by_path.get(path) == expected.sha256 for store in self._compact_stores
        ):
            return None
        is_download = bool(self._installed_checksums)
        if is_download and is_frame_path(path) and path not in self._installed_checksums:
            return Problem(path, "not downloaded")
        return Problem(path, "missing")

    def _compare_with_checksum(self, path: str, content: bytes) -> Problem | None:
        expected = self._checksums[path]
        sha256 = hashlib.sha256(content).hexdigest()
        if sha256 == expected.sha256:
            return None
        if other_path := self._path_by_sha256.get(sha256):
            return Problem(path, "altered", f"has the content of {other_path}")
        is_smaller = len(content) < expected.size_bytes
        # A smaller image that has its end marker was replaced, not truncated.
        if is_smaller and (not has_image_extension(path) or is_truncated(content)):
            return Problem(path, "truncated", f"{len(content):,} of {expected.size_bytes:,} bytes")
        return Problem(path, "altered", "checksum mismatch")


def _check_image_decodes(path: str, content: bytes) -> Problem | None:
    if is_truncated(content):
        return Problem(path, "truncated", f"ends after {len(content):,} bytes")
    try:
        decode_image(content, path)
    except InputError:
        return Problem(path, "altered", "cannot be decoded")
    return None
