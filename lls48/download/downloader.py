"""Download several files concurrently, and install each as soon as it is verified."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from lls48.download.assets import AssetFile
from lls48.download.http_client import (
    DownloadCancelledError,
    FileDownload,
    fetch_content_length,
    get_downloaded_size,
)
from lls48.errors import FileFormatError
from lls48.utils.hashing import hash_file
from lls48.utils.parallel import map_in_order
from lls48.utils.progress import ProgressCallback, track_progress
from lls48.utils.text import format_byte_count, format_count

MAX_CONNECTIONS = 3
"""With this many 1 GiB archives and all frames at 224×224, a compact download fits in 5 GB."""


class Downloader:
    """Downloads a list of files. The constructor requests any sizes that are not pinned.

    Args:
        asset_files: The files to download. Local ones are verified in place, and never deleted.
        temporary_directory: The directory for partial downloads.

    Attributes:
        total_bytes: The size of all files. A file of unknown size counts as 0.
        resumed_bytes: The size of the partial downloads that an earlier call left.
    """

    def __init__(self, asset_files: Sequence[AssetFile], temporary_directory: Path) -> None:
        self._temporary_directory = temporary_directory
        sizes = map_in_order(_fetch_size, asset_files, max_workers=MAX_CONNECTIONS)
        self._size_by_file = dict(zip(asset_files, sizes, strict=True))
        self.total_bytes = sum(filter(None, self._size_by_file.values()))
        self.resumed_bytes = sum(map(get_downloaded_size, map(self._get_partial_path, asset_files)))

    def format_summary(self) -> str:
        """Return the number of files and their size, such as `26 files, 26.9 GB`."""
        has_all_sizes = None not in self._size_by_file.values()
        size = format_byte_count(self.total_bytes) if has_all_sizes else "size unknown"
        summary = f"{format_count(len(self._size_by_file), 'file')}, {size}"
        if self.resumed_bytes:
            summary += f"; {format_byte_count(self.resumed_bytes)} is already downloaded"
        return summary

    def compute_peak_temporary_bytes(self) -> int:
        """Return the maximum size of the temporary directory during `run`."""
        remote_sizes = [
            size or 0
            for asset_file, size in self._size_by_file.items()
            if not asset_file.local_path
        ]
        return sum(sorted(remote_sizes)[-MAX_CONNECTIONS:])

    def run(self, install_file: Callable[[AssetFile, Path], None]) -> None:
        """Download and install all files. The first error cancels the other downloads.

        Args:
            install_file: Receives each file with its verified path, in one thread at a time. A
                downloaded file is deleted afterward, unless the callback has moved it.

        Raises:
            NetworkError: If a download fails.
            FileFormatError: If a local file has the wrong checksum.
        """
        cancel_event = threading.Event()
        install_lock = threading.Lock()
        with (
            track_progress(
                "Downloading", self.total_bytes, completed=self.resumed_bytes, is_byte_count=True
            ) as advance_progress,
            ThreadPoolExecutor(MAX_CONNECTIONS) as executor,
        ):

            def download_and_install(asset_file: AssetFile) -> None:
                if cancel_event.is_set():
                    raise DownloadCancelledError
                path = self._fetch_file(asset_file, advance_progress, cancel_event)
                with install_lock:
                    if cancel_event.is_set():
                        raise DownloadCancelledError
                    install_file(asset_file, path)
                self._get_partial_path(asset_file).unlink(missing_ok=True)

            try:
                futures = [
                    executor.submit(download_and_install, file) for file in self._size_by_file
                ]
                for future in as_completed(futures):
                    future.result()
            finally:
                cancel_event.set()

    def _get_partial_path(self, asset_file: AssetFile) -> Path:
        return self._temporary_directory / f"{asset_file.name}.part"

    def _fetch_file(
        self,
        asset_file: AssetFile,
        advance_progress: ProgressCallback,
        cancel_event: threading.Event,
    ) -> Path:
        """Return the path of a copy that has the expected checksum."""
        if path := asset_file.local_path:
            if hash_file(path) != asset_file.sha256:
                raise FileFormatError(
                    f"{path} does not have the expected SHA-256. Download it again.",
                    hint="If it is from another release, pass that release's --checksums.",
                )
            advance_progress(path.stat().st_size)
            return path
        path = self._get_partial_path(asset_file)
        FileDownload(asset_file, path, advance_progress, cancel_event).run()
        return path


def _fetch_size(asset_file: AssetFile) -> int | None:
    if path := asset_file.local_path:
        return path.stat().st_size
    return asset_file.max_size_bytes or fetch_content_length(str(asset_file.location))
