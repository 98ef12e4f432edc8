"""Install a ZIP archive into a dataset directory, optionally resizing its frames."""

import logging
import shutil
import stat
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from lls48.datasets.install_manifest import STATE_DIRECTORY, is_frame_path
from lls48.errors import FileFormatError
from lls48.frames.image_io import RgbImage, decode_image, resize_image
from lls48.frames.source import COMPACT_DIRECTORY
from lls48.frames.store import FrameStore
from lls48.schema import FileChecksum
from lls48.schema.base import is_safe_relative_path
from lls48.utils.files import check_free_space, write_bytes
from lls48.utils.hashing import hash_file
from lls48.utils.parallel import WRITER_THREAD_COUNT, map_in_order

logger = logging.getLogger(__name__)

MAX_MEMBER_BYTES = 2**30


def install_archive(
    path: Path, archive_name: str, root: Path, compact_stores: Sequence[FrameStore] = ()
) -> list[FileChecksum]:
    """Extract an archive. All members are validated before any is written.

    An existing file that differs from its member is moved to a backup directory.

    Args:
        path: The ZIP file.
        archive_name: The name of the archive in error messages.
        root: The dataset directory.
        compact_stores: If not empty, frames are resized into these stores instead of extracted.

    Returns:
        The checksum of each member's original content.

    Raises:
        FileFormatError: If the archive is corrupt, or has an unsafe member.
        StorageError: If the extracted files would not fit on the disk.
    """
    with _open_archive(path, archive_name) as archive:
        members_to_resize = []
        members_to_extract = []
        for member in archive.infolist():
            if compact_stores and is_frame_path(member.filename):
                members_to_resize.append(member)
            elif not member.is_dir():
                members_to_extract.append(member)
        checksums = _extract_members(archive, members_to_extract, root)
        return checksums + _resize_members(archive, archive_name, members_to_resize, compact_stores)


@contextmanager
def _open_archive(path: Path, archive_name: str) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                if reason := _get_unsafe_reason(member):
                    raise FileFormatError(
                        f"{archive_name} was not installed: its member {member.filename!r} "
                        f"{reason}. Do not trust this source."
                    )
            yield archive
    except (zipfile.BadZipFile, NotImplementedError) as error:
        raise FileFormatError(f"{archive_name} is not a readable ZIP archive: {error}.") from None


def _get_unsafe_reason(member: zipfile.ZipInfo) -> str | None:
    if not is_safe_relative_path(member.filename) or "\\" in member.filename:
        return "is outside the dataset directory"
    if stat.S_ISLNK(member.external_attr >> 16):
        return "is a symbolic link, which could point outside the dataset directory"
    top_directory = Path(member.filename).parts[0].casefold()
    if top_directory in (STATE_DIRECTORY, COMPACT_DIRECTORY):
        return f"is in the reserved directory {top_directory}"
    if member.file_size > MAX_MEMBER_BYTES:
        return f"is larger than {MAX_MEMBER_BYTES >> 30} GiB"
    return None


def _extract_members(
    archive: zipfile.ZipFile, members: Sequence[zipfile.ZipInfo], root: Path
) -> list[FileChecksum]:
    def extract_member(member: zipfile.ZipInfo) -> FileChecksum:
        content = archive.read(member)
        checksum = FileChecksum.from_content(member.filename, content)
        output_path = root / member.filename
        if output_path.exists():
            if hash_file(output_path) == checksum.sha256:
                return checksum
            _back_up_file(root, member.filename)
        write_bytes(output_path, content)
        return checksum

    required_bytes = sum(member.file_size for member in members)
    check_free_space(root, required_bytes, "Free disk space, and repeat the download")
    return list(map_in_order(extract_member, members, WRITER_THREAD_COUNT))


def _back_up_file(root: Path, relative_path: str) -> None:
    """Move a file to a new backup path, because it may contain the user's corrections."""
    candidates = (
        root / STATE_DIRECTORY / "replaced" / str(index) / relative_path for index in count(1)
    )
    backup_path = next(path for path in candidates if not path.exists())
    backup_path.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(root / relative_path, backup_path)
    logger.warning(
        "%s differed from the release, and was restored. Your copy is now %s.",
        relative_path,
        backup_path,
    )


def _resize_members(
    archive: zipfile.ZipFile,
    archive_name: str,
    members: Sequence[zipfile.ZipInfo],
    stores: Sequence[FrameStore],
) -> list[FileChecksum]:
    def resize_member(member: zipfile.ZipInfo) -> tuple[FileChecksum, list[RgbImage]]:
        content = archive.read(member)
        image = decode_image(content, f"{member.filename} in {archive_name}")
        checksum = FileChecksum.from_content(member.filename, content)
        return checksum, [resize_image(image, store.resize_spec) for store in stores]

    checksums = []
    with ExitStack() as stack:
        writers = [stack.enter_context(store.open_writer()) for store in stores]
        for checksum, resized_images in map_in_order(resize_member, members):
            checksums.append(checksum)
            for store, writer, image in zip(stores, writers, resized_images, strict=True):
                if store.checksums_by_path.get(checksum.path) != checksum.sha256:
                    writer.add(checksum.sha256, checksum.path, image)
    return checksums
