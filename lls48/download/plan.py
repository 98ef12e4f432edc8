"""Validate a download request, so that its license can be shown before any transfer starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lls48.download.assets import DATASET_ASSET_NAME, AssetFile, get_asset_license, list_asset_files
from lls48.download.dataset import download_dataset
from lls48.download.weights import download_weights
from lls48.errors import ConfigurationError
from lls48.frames.resize import FrameSize, ResizeSpec
from lls48.utils.paths import get_data_directory, get_weights_directory

_DEFAULT_RESIZE_FILTER = "bilinear"


@dataclass(frozen=True, kw_only=True)
class DownloadPlan:
    """A validated request to download one asset."""

    asset: str
    license: str
    files: Sequence[AssetFile]
    output_directory: Path
    labels_only: bool
    resize_specs: Sequence[ResizeSpec]

    def execute(self) -> int:
        """Install the files that are missing or corrupt, and return their number."""
        if self.asset != DATASET_ASSET_NAME:
            return download_weights(self.files)
        return download_dataset(
            self.files,
            self.output_directory,
            labels_only=self.labels_only,
            resize_specs=self.resize_specs,
        )


def plan_download(
    asset: str = DATASET_ASSET_NAME,
    data_directory: str | Path | None = None,
    *,
    labels_only: bool = False,
    compact: bool = False,
    sizes: Sequence[FrameSize] | None = None,
    resize_filter: str = _DEFAULT_RESIZE_FILTER,
    source: str | None = None,
    checksums: Path | None = None,
) -> DownloadPlan:
    """Plan the download of the dataset or of released weights, without network access.

    Args:
        asset: One of `assets.ASSET_NAMES`, in any letter case.
        data_directory: The dataset directory, with the same default as in `open_dataset`. Weights
            are always installed into the cache.
        labels_only: Whether to omit the dataset's images.
        compact: Whether to store resized frames instead of the PNG files.
        sizes: The frame sizes of a compact download. Defaults to 224×224.
        resize_filter: The interpolation of a compact download: `bilinear` or `area`.
        source: The URL of a mirror, or a local directory. Defaults to the publisher's releases.
        checksums: A `sha256sum` file for `source`, which replaces the pinned checksums.

    Raises:
        InputError: If `asset`, `source` or `checksums` is invalid, or two arguments conflict.
    """
    asset = asset.lower()
    files = list_asset_files(asset, source, checksums)
    is_dataset = asset == DATASET_ASSET_NAME
    if labels_only and compact:
        raise ConfigurationError(
            "A compact download resizes images, but a labels-only download has none.",
            hint="Pass either --compact or --labels-only.",
        )
    if not compact and (sizes or resize_filter != _DEFAULT_RESIZE_FILTER):
        raise ConfigurationError(
            "Frame sizes and the resize filter apply only to a compact download.",
            hint="Add --compact, or remove --size and --filter.",
        )
    if not is_dataset and (labels_only or compact):
        raise ConfigurationError(
            f"Only the dataset has labels-only and compact downloads, but {asset} is weights.",
            hint="Remove --labels-only and --compact.",
        )
    return DownloadPlan(
        asset=asset,
        license=get_asset_license(asset),
        files=files,
        output_directory=get_data_directory(data_directory)
        if is_dataset
        else get_weights_directory(),
        labels_only=labels_only,
        resize_specs=ResizeSpec.from_sizes(sizes, resize_filter) if compact else [],
    )
