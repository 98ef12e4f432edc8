"""The frame cache: resized images keyed by their file's checksum, so each is decoded once."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from lls48.errors import FileFormatError
from lls48.frames.checksum_cache import ChecksumCache
from lls48.frames.image_io import DECODER_VERSION, RgbImage, decode_image, resize_image
from lls48.frames.resize import ResizeSpec
from lls48.frames.source import ImageSource
from lls48.frames.store import FrameStore
from lls48.utils.files import check_free_space, remove_temporary_files
from lls48.utils.hashing import hash_text
from lls48.utils.locking import lock_directory
from lls48.utils.parallel import map_in_order
from lls48.utils.paths import get_cache_directory
from lls48.utils.progress import track_progress

logger = logging.getLogger(__name__)


class CachedFrames:
    """A sequence of resized frames. They are memory-mapped, so processes share them."""

    def __init__(
        self, stores: Sequence[FrameStore], checksums: list[str], decoded_count: int
    ) -> None:
        self._stores = stores
        self.resize_spec = stores[0].resize_spec
        self.checksums = checksums
        """The content key of each row."""
        self.decoded_count = decoded_count
        """The number of images that were not in the cache."""

    def __len__(self) -> int:
        return len(self.checksums)

    def __getitem__(self, row: int) -> RgbImage:
        """Return a read-only `[height, width, 3]` RGB view."""
        checksum = self.checksums[row]
        return next(store for store in self._stores if checksum in store)[checksum]


def prepare_frames(source: ImageSource, resize_specs: Sequence[ResizeSpec]) -> list[CachedFrames]:
    """Return the frames of `source` for each of `resize_specs`, filling the cache as needed.

    Frames that are missing from the cache, or are in a corrupt shard, are decoded and added.

    Raises:
        InputError: If an image is missing or corrupt, or the cache's disk has too little space.
    """
    directory = get_cache_directory() / "frames"
    update = _CacheUpdate(directory, source, resize_specs)
    if update.find_pending_rows() or update.find_corrupt_shards():
        with lock_directory(directory, "filling the frame cache"):
            remove_temporary_files(directory)
            while True:
                # The cache is read again, since another process may have filled it meanwhile.
                update = _CacheUpdate(directory, source, resize_specs)
                update.add_pending_frames()
                # Only now is each image's checksum known, and with it the shard of its frame.
                corrupt_shards = update.find_corrupt_shards()
                if not corrupt_shards:
                    break
                for shard in corrupt_shards:
                    logger.warning("The cache shard %s is corrupt, and will be rebuilt.", shard)
                    shard.unlink()
    return [update.get_frames(spec) for spec in resize_specs]


class _CacheUpdate:
    """Compares `source` with a snapshot of the cache, and adds the missing frames."""

    def __init__(
        self, directory: Path, source: ImageSource, resize_specs: Sequence[ResizeSpec]
    ) -> None:
        self._directory = directory
        self._source = source
        self._checksum_cache = ChecksumCache(source.root)
        self._decoded_count = 0
        decoder_directory = directory / f"decoder-{DECODER_VERSION}"
        self._cache_stores = {spec: FrameStore(decoder_directory, spec) for spec in resize_specs}
        self._readable_stores = {
            spec: [cache, *(store for store in source.compact_stores if store.resize_spec == spec)]
            for spec, cache in self._cache_stores.items()
        }
        self._keys = {spec: [""] * len(source) for spec in resize_specs}
        """The store key of each row. It is empty until a new or modified file has been read."""
        self._compact_rows: set[int] = set()
        """The rows that have no image file, but a frame in a compact store."""
        if missing_rows := [row for row in range(len(source)) if not self._resolve_keys(row)]:
            raise source.create_missing_images_error(missing_rows)
        self._check_compact_shards()

    def find_pending_rows(self) -> list[int]:
        """Return the rows that are not stored for at least one resize spec."""
        return [row for row in range(len(self._source)) if self._find_missing_specs(row)]

    def find_corrupt_shards(self) -> list[Path]:
        """Return the corrupt cache shards that contain any frame of the source."""
        return [
            shard
            for spec, store in self._cache_stores.items()
            for shard in store.find_corrupt_shards(self._keys[spec])
        ]

    def add_pending_frames(self) -> None:
        """Decode, resize and store the pending rows. The caller must hold the cache's lock."""
        rows = self.find_pending_rows()
        required_bytes = sum(
            spec.byte_count for row in rows for spec in self._find_missing_specs(row)
        )
        check_free_space(
            self._directory, required_bytes, "Set LLS48_CACHE to a directory on a larger disk"
        )
        row_count = len(self._source)
        with ExitStack() as stack:
            stack.callback(self._checksum_cache.save)
            writers = {
                spec: stack.enter_context(store.open_writer())
                for spec, store in self._cache_stores.items()
            }
            advance_progress = stack.enter_context(
                track_progress("Resizing", row_count, completed=row_count - len(rows))
            )
            for row, images in zip(rows, map_in_order(self._resize_row, rows), strict=True):
                if images:
                    self._decoded_count += 1
                for spec, image in images.items():
                    if (key := self._keys[spec][row]) not in writers[spec]:
                        writers[spec].add(key, self._source.paths[row], image)
                advance_progress(1)

    def get_frames(self, spec: ResizeSpec) -> CachedFrames:
        return CachedFrames(self._readable_stores[spec], self._keys[spec], self._decoded_count)

    def _resolve_keys(self, row: int) -> bool:
        """Set the keys of `row` without reading its file, and return whether its image exists."""
        path = self._source.paths[row]
        if not path:
            return False
        try:
            self._set_keys(row, self._checksum_cache.get_checksum(path) or "")
        except FileNotFoundError:
            self._compact_rows.add(row)
            for spec, keys in self._keys.items():
                store = self._source.find_compact_store(row, spec)
                if store is None:
                    return False
                keys[row] = store.checksums_by_path[path]
                if store.resize_spec != spec:
                    # A frame that is resized twice must not be served for the original image.
                    keys[row] = hash_text(f"{keys[row]} {store.resize_spec}")
        return True

    def _set_keys(self, row: int, checksum: str) -> None:
        for keys in self._keys.values():
            keys[row] = checksum

    def _find_missing_specs(self, row: int) -> list[ResizeSpec]:
        return [
            spec
            for spec, stores in self._readable_stores.items()
            if not any(self._keys[spec][row] in store for store in stores)
        ]

    def _check_compact_shards(self) -> None:
        """Raise for a corrupt compact shard, since there is no image file to rebuild it from."""
        for store in self._source.compact_stores:
            keys = [store.checksums_by_path.get(path, "") for path in self._source.paths]
            if corrupt_shards := store.find_corrupt_shards(keys):
                raise FileFormatError(
                    f"{corrupt_shards[0]} is corrupt. Download the dataset again.",
                    hint="Run `lls48 download --compact`.",
                )

    def _resize_row(self, row: int) -> dict[ResizeSpec, RgbImage]:
        """Return the image of `row` for each resize spec that is not stored."""
        path = self._source.paths[row]
        if row in self._compact_rows:
            return {
                spec: resize_image(store[store.checksums_by_path[path]], spec)
                for spec in self._find_missing_specs(row)
                if (store := self._source.find_compact_store(row, spec)) is not None
            }
        content, checksum = self._checksum_cache.read_file(path)
        self._set_keys(row, checksum)
        if not (missing_specs := self._find_missing_specs(row)):
            return {}
        image = decode_image(content, self._source.root / path)
        return {spec: resize_image(image, spec) for spec in missing_specs}
