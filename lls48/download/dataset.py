"""Install, resume or repair a copy of LLS48."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from lls48.datasets import lls48
from lls48.datasets.catalog import LLS48
from lls48.datasets.install_manifest import (
    STATE_DIRECTORY,
    InstallManifest,
    get_labels_only_marker,
    is_frame_path,
    read_install_manifests,
    write_install_manifest,
)
from lls48.datasets.registry import find_reader, open_dataset
from lls48.download.archives import install_archive
from lls48.download.assets import METADATA_ARCHIVE, AssetFile
from lls48.download.downloader import Downloader
from lls48.errors import ConfigurationError, InputError, OutputExistsError, StorageError
from lls48.frames.resize import ResizeSpec
from lls48.frames.source import COMPACT_DIRECTORY
from lls48.frames.store import FrameStore
from lls48.schema import FileChecksum
from lls48.utils.files import check_free_space, remove_temporary_files, write_text
from lls48.utils.hashing import hash_file
from lls48.utils.locking import lock_directory
from lls48.utils.parallel import map_in_order
from lls48.utils.progress import track_progress
from lls48.utils.text import format_count, format_truncated_list

logger = logging.getLogger(__name__)

_TEMPORARY_DIRECTORY = f"{STATE_DIRECTORY}/downloads"
_MEAN_PNG_BYTES = 26_410_486_025 / LLS48.frame_count


def download_dataset(
    archives: Sequence[AssetFile],
    root: Path,
    *,
    labels_only: bool = False,
    resize_specs: Sequence[ResizeSpec] = (),
) -> int:
    """Install each archive of which a file is missing or corrupt in `root`.

    Args:
        archives: The archives of the release, as `list_asset_files` returns them.
        root: The dataset directory.
        labels_only: Whether to install only the metadata archive.
        resize_specs: If not empty, frames are stored at these sizes instead of as PNG files.

    Returns:
        The number of archives that were installed.

    Raises:
        OutputExistsError: If `root` contains another dataset.
        NetworkError: If a download fails.
        InputError: If the disk is too small, another process is downloading into `root`, or an
            archive is invalid. A missing local archive raises after the others are installed.
    """
    if archives[0].name != METADATA_ARCHIVE:
        raise ConfigurationError(
            f"The checksums do not list {METADATA_ARCHIVE}, which contains the labels."
        )
    _check_no_other_dataset(root)
    with lock_directory(root / STATE_DIRECTORY, "downloading", wait=False):
        remove_temporary_files(root)
        manifests = read_install_manifests(root)
        if not labels_only:
            get_labels_only_marker(root).unlink(missing_ok=True)
        elif not manifests:
            write_text(get_labels_only_marker(root), "")
        stores = [_open_repaired_store(root, spec) for spec in dict.fromkeys(resize_specs)]

        requested_archives = archives[:1] if labels_only else archives
        pending_archives = _find_pending_archives(requested_archives, manifests, root, stores)
        missing_archives = [archive for archive in pending_archives if archive.is_missing_locally()]
        available_archives = [
            archive for archive in pending_archives if archive not in missing_archives
        ]
        if available_archives:
            _install_archives(available_archives, root, stores)
        if missing_archives:
            missing_names = format_truncated_list([archive.name for archive in missing_archives])
            raise InputError(
                f"Installed {format_count(len(available_archives), 'archive')}, but "
                f"{Path(missing_archives[0].location).parent} does not contain {missing_names}. "
                "Add the remaining archives and repeat the download. Installed ones can be deleted."
            )

        # A labels-only download preserves the partial image archives of an interrupted full one.
        temporary_directory = root / _TEMPORARY_DIRECTORY
        if not labels_only or not any(temporary_directory.glob("*")):
            shutil.rmtree(temporary_directory, ignore_errors=True)
    return len(pending_archives)


def _check_no_other_dataset(root: Path) -> None:
    if (root / STATE_DIRECTORY).exists() or not root.exists():
        return
    try:
        dataset = open_dataset(root)
    except (InputError, OSError):
        return  # The directory is empty, or has a corrupt copy that the download repairs.
    if dataset.name != LLS48.name or find_reader(root) is not lls48.READER:
        raise OutputExistsError(
            f"{root} contains another dataset, {dataset.name}.",
            hint="Pass a new directory with --data.",
        )


def _open_repaired_store(root: Path, resize_spec: ResizeSpec) -> FrameStore:
    """Delete corrupt shards, so that their frames count as not installed."""
    for shard in FrameStore(root / COMPACT_DIRECTORY, resize_spec).find_corrupt_shards():
        shard.unlink()
    return FrameStore(root / COMPACT_DIRECTORY, resize_spec)


def _find_pending_archives(
    archives: Sequence[AssetFile],
    manifests: Mapping[str, InstallManifest],
    root: Path,
    stores: Sequence[FrameStore],
) -> list[AssetFile]:
    """Return the archives that are not installed, or of which a file is missing or corrupt."""

    def is_intact(expected: FileChecksum) -> bool:
        is_compact = bool(stores) and is_frame_path(expected.path)
        if is_compact and all(
            store.checksums_by_path.get(expected.path) == expected.sha256 for store in stores
        ):
            return True
        path = root / expected.path
        return path.is_file() and hash_file(path) == expected.sha256

    def is_installed(archive: AssetFile) -> bool:
        manifest = manifests.get(archive.name)
        if manifest is None or manifest.archive_sha256 != archive.sha256:
            return False
        return all(map_in_order(is_intact, manifest.files))

    pending_archives = []
    with track_progress("Checking installed files", len(archives)) as advance_progress:
        for archive in archives:
            if not is_installed(archive):
                pending_archives.append(archive)
            advance_progress(1)
    return pending_archives


def _install_archives(
    archives: Sequence[AssetFile], root: Path, stores: Sequence[FrameStore]
) -> None:
    def install_file(archive: AssetFile, path: Path) -> None:
        checksums = install_archive(path, archive.name, root, stores)
        manifest = InstallManifest(archive_sha256=archive.sha256, files=tuple(checksums))
        write_install_manifest(root, archive.name, manifest)

    downloader = Downloader(archives, root / _TEMPORARY_DIRECTORY)
    logger.info("To install in %s: %s.", root, downloader.format_summary())
    _check_peak_disk_usage(downloader, root, stores)
    downloader.run(install_file)


def _check_peak_disk_usage(
    downloader: Downloader, root: Path, stores: Sequence[FrameStore]
) -> None:
    installed_bytes = downloader.total_bytes
    if stores:
        resized_frame_bytes = sum(store.resize_spec.byte_count for store in stores)
        installed_bytes = int(installed_bytes * resized_frame_bytes / _MEAN_PNG_BYTES)
    temporary_bytes = downloader.compute_peak_temporary_bytes() - downloader.resumed_bytes
    try:
        check_free_space(root, installed_bytes + temporary_bytes, "Choose a larger disk")
    except InputError as error:
        hint = "Pass another directory with --data, or use --compact or --labels-only."
        raise StorageError(str(error), hint=hint) from None
