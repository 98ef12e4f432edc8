"""Download released weights into the cache."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from lls48.download.assets import AssetFile
from lls48.download.downloader import Downloader
from lls48.errors import InputError
from lls48.utils.files import check_free_space, remove_temporary_files, write_atomically
from lls48.utils.hashing import hash_file
from lls48.utils.locking import lock_directory
from lls48.utils.paths import get_weights_directory
from lls48.utils.text import format_truncated_list

logger = logging.getLogger(__name__)


def download_weights(asset_files: Sequence[AssetFile]) -> int:
    """Install each file that is missing or corrupt in the weights directory.

    Returns:
        The number of files that were installed.

    Raises:
        NetworkError: If a download fails.
        InputError: If the disk is too small, or a local file is missing or has the wrong checksum.
    """
    directory = get_weights_directory()

    def is_installed(asset_file: AssetFile) -> bool:
        path = directory / asset_file.name
        return path.is_file() and hash_file(path) == asset_file.sha256

    def install_file(asset_file: AssetFile, path: Path) -> None:
        if asset_file.local_path:
            with write_atomically(directory / asset_file.name) as temporary_path:
                shutil.copyfile(path, temporary_path)
        else:
            path.replace(directory / asset_file.name)

    with lock_directory(directory, "downloading weights"):
        remove_temporary_files(directory)
        pending_files = [asset_file for asset_file in asset_files if not is_installed(asset_file)]
        if missing_files := list(filter(AssetFile.is_missing_locally, pending_files)):
            missing_names = format_truncated_list([file.name for file in missing_files])
            source_directory = Path(missing_files[0].location).parent
            raise InputError(f"{source_directory} does not contain {missing_names}.")
        if pending_files:
            downloader = Downloader(pending_files, directory)
            logger.info("To install in %s: %s.", directory, downloader.format_summary())
            required_bytes = downloader.total_bytes - downloader.resumed_bytes
            check_free_space(directory, required_bytes, "Set LLS48_CACHE to a larger disk")
            downloader.run(install_file)
    return len(pending_files)
