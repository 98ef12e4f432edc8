"""Store resized frames in immutable, memory-mapped shards."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lls48.frames.image_io import RgbImage
from lls48.frames.resize import ResizeSpec
from lls48.utils.files import write_bytes
from lls48.utils.hashing import hash_file_cached
from lls48.utils.parallel import map_in_order

FORMAT_VERSION = 1
SHARD_BYTES = 64 * 2**20


class _Shard(NamedTuple):
    path: Path
    images: NDArray[np.uint8]
    """Shape `[frame_count, height, width, 3]`."""


class FrameStore:
    """A mapping from the checksum of an image file to its pixels at one `ResizeSpec`.

    A shard is an Arrow file that is named by its SHA-256, with the columns `source_sha256`,
    `source_path` and `pixels`.

    Args:
        root: The directory that contains the stores of all resize specs.
        resize_spec: The size and filter of this store's frames.
    """

    def __init__(self, root: Path, resize_spec: ResizeSpec) -> None:
        self.resize_spec = resize_spec
        self.directory = root / f"v{FORMAT_VERSION}" / str(resize_spec)
        self.checksums_by_path: dict[str, str] = {}
        """The checksum of each image file, by its path relative to the dataset's directory."""
        self._locations: dict[str, tuple[_Shard, int]] = {}
        for path in self.list_shards():
            self.load_shard(path)

    @classmethod
    def open_all(cls, root: Path) -> list[Self]:
        """Open every store in `root`, largest frames first."""
        stores = []
        for directory in sorted(root.glob(f"v{FORMAT_VERSION}/*x*-*")):
            size, _, filter_name = directory.name.partition("-")
            stores.append(cls(root, ResizeSpec.from_size(size, filter_name)))
        return sorted(stores, key=lambda store: -store.resize_spec.byte_count)

    def __contains__(self, checksum: object) -> bool:
        return checksum in self._locations

    def __getitem__(self, checksum: str) -> RgbImage:
        """Return a read-only view into the frame's shard."""
        shard, index = self._locations[checksum]
        return np.asarray(shard.images[index])

    def list_shards(self) -> list[Path]:
        """Return the paths of the shards on disk."""
        return sorted(self.directory.glob("*.arrow"))

    def find_corrupt_shards(self, checksums: Iterable[str] | None = None) -> list[Path]:
        """Return the shards whose content does not match their name.

        Args:
            checksums: Only the shards that contain these frames are checked. None checks all.
        """
        if checksums is None:
            paths = self.list_shards()
        else:
            paths = sorted({self._locations[key][0].path for key in checksums if key in self})
        results = map_in_order(_is_intact, paths)
        return [path for path, is_intact in zip(paths, results, strict=True) if not is_intact]

    def load_shard(self, path: Path) -> None:
        """Memory-map the shard at `path`, and index its frames."""
        try:
            with pa.memory_map(str(path)) as file:
                batch = pa.ipc.open_file(file).get_batch(0)
        except (pa.ArrowException, OSError):
            return  # Its frames count as missing, so they are decoded again.
        images = batch["pixels"].flatten().to_numpy().reshape(-1, *self.resize_spec.shape)
        shard = _Shard(path, images)
        checksums = batch["source_sha256"].to_pylist()
        self._locations |= {checksum: (shard, index) for index, checksum in enumerate(checksums)}
        self.checksums_by_path |= zip(batch["source_path"].to_pylist(), checksums, strict=True)

    @contextmanager
    def open_writer(self) -> Iterator["ShardWriter"]:
        """Yield a writer that appends frames, and flush it if the block succeeds.

        Only full shards survive an interruption, so a resumed job writes identical files.
        """
        writer = ShardWriter(self)
        yield writer
        writer.flush()


def _is_intact(shard_path: Path) -> bool:
    try:
        return hash_file_cached(shard_path) == shard_path.stem
    except FileNotFoundError:  # Another process deleted it because it was corrupt.
        return False


class ShardWriter:
    """Buffers frames, and writes a shard to `store` whenever they reach `SHARD_BYTES`."""

    def __init__(self, store: FrameStore) -> None:
        self.store = store
        capacity = max(1, SHARD_BYTES // store.resize_spec.byte_count)
        self._buffer = np.empty((capacity, *store.resize_spec.shape), np.uint8)
        self._buffered_checksums: list[str] = []
        self._buffered_paths: list[str] = []
        self._added_checksums: set[str] = set()

    def __contains__(self, checksum: object) -> bool:
        return checksum in self.store or checksum in self._added_checksums

    def add(self, checksum: str, path: str, image: RgbImage) -> None:
        """Append the resized `image` of the file that has `checksum` and the relative `path`."""
        self._buffer[len(self._buffered_paths)] = image
        self._buffered_checksums.append(checksum)
        self._buffered_paths.append(path)
        self._added_checksums.add(checksum)
        if len(self._buffered_paths) == len(self._buffer):
            self.flush()

    def flush(self) -> None:
        """Write the buffered frames as one shard."""
        if not self._buffered_paths:
            return
        pixels = pa.FixedSizeListArray.from_arrays(
            self._buffer[: len(self._buffered_paths)].reshape(-1),
            self.store.resize_spec.byte_count,
        )
        batch = pa.record_batch(
            {
                "source_sha256": self._buffered_checksums,
                "source_path": self._buffered_paths,
                "pixels": pixels,
            }
        )
        stream = pa.BufferOutputStream()
        with pa.ipc.new_file(stream, batch.schema) as writer:
            writer.write_batch(batch)
        content = stream.getvalue()
        shard_path = self.store.directory / f"{hashlib.sha256(content).hexdigest()}.arrow"
        write_bytes(shard_path, content)
        self.store.load_shard(shard_path)
        self._buffered_checksums = []
        self._buffered_paths = []
