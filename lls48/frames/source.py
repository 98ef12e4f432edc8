"""A dataset's images: its image files, or the resized frames of a compact download."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from lls48.errors import ConfigurationError, InputError
from lls48.frames.image_io import RgbImage, decode_image
from lls48.frames.resize import ResizeSpec
from lls48.frames.store import FrameStore
from lls48.utils.text import format_truncated_list

COMPACT_DIRECTORY = "compact"


class ImageSource:
    """A sequence of the images of a dataset's rows, which are read on demand.

    Args:
        root: The dataset's directory.
        paths: Each row's image path relative to `root`, or None if it has no image.
        frame_ids: Each row's frame identifier.
    """

    def __init__(self, root: Path, paths: Sequence[str | None], frame_ids: Sequence[str]) -> None:
        self.root = root
        self.paths = [path or "" for path in paths]
        self.frame_ids = frame_ids

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, row: int) -> RgbImage:
        """Return the image of `row` at the highest available resolution."""
        path = self.paths[row]
        image_path = self.root / path
        if image_path.is_file():
            return decode_image(image_path.read_bytes(), image_path)
        for store in self.compact_stores:
            if path in store.checksums_by_path:
                return store[store.checksums_by_path[path]]
        raise self.create_missing_images_error([row])

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Pickle the paths for a worker process, without the memory-mapped pixels."""
        return ImageSource, (self.root, self.paths, self.frame_ids)

    @cached_property
    def compact_stores(self) -> list[FrameStore]:
        """The frame stores of a compact download, largest frames first."""
        return FrameStore.open_all(self.root / COMPACT_DIRECTORY)

    def find_compact_store(self, row: int, resize_spec: ResizeSpec) -> FrameStore | None:
        """Find the store that has `row` at `resize_spec`, otherwise one that has it larger.

        Returns:
            None if no compact store contains `row`.

        Raises:
            ConfigurationError: If the stored frames are too small, or differ only in the filter.
        """
        stores = [
            store for store in self.compact_stores if self.paths[row] in store.checksums_by_path
        ]
        if not stores:
            return None
        height, width = resize_spec.height, resize_spec.width
        for store in sorted(stores, key=lambda store: store.resize_spec != resize_spec):
            stored_spec = store.resize_spec
            is_large_enough = stored_spec.height >= height and stored_spec.width >= width
            can_downscale = is_large_enough and stored_spec.shape != resize_spec.shape
            if stored_spec == resize_spec or can_downscale:
                return store
        raise ConfigurationError(
            f"{self.root} is a compact copy with frames at {stores[0].resize_spec}, which cannot "
            f"be resized to {resize_spec}. Download that size, or the original images.",
            hint=f"Run `lls48 download --compact --size {height}x{width} --filter "
            f"{resize_spec.filter}`, or download without --compact.",
        )

    def check_size(self, resize_spec: ResizeSpec) -> None:
        """Raise `ConfigurationError` if this is a compact copy that cannot serve `resize_spec`."""
        if not self.compact_stores:
            return
        for row, path in enumerate(self.paths):
            if not (self.root / path).is_file():
                self.find_compact_store(row, resize_spec)

    def create_missing_images_error(self, rows: Sequence[int]) -> InputError:
        """Return the error to raise for `rows` that have neither a file nor a compact frame."""
        names = [self.paths[row] or f"the image of {self.frame_ids[row]}" for row in rows]
        return InputError(
            f"{self.root} lacks {format_truncated_list(names)}.",
            hint="`lls48 verify` lists the missing files, and `lls48 download` fetches LLS48's "
            "images.",
        )
