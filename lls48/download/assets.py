"""The downloadable assets: their files, locations, checksums and licenses."""

import re
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path

from lls48.datasets.catalog import CHOLECT45, CHOLECT50, LLS48
from lls48.errors import ConfigurationError, FileFormatError
from lls48.utils.resources import load_json_resource
from lls48.utils.text import decode_text

DATASET_ASSET_NAME = "lls48"
METADATA_ARCHIVE = "lls48-metadata.zip"


@dataclass(frozen=True, kw_only=True)
class _AssetSpec:
    file_patterns: tuple[str, ...]
    license: str = LLS48.license
    is_model: bool = False
    """Whether the files form a complete model. Temporal weights alone do not."""


_ASSET_SPECS = {
    DATASET_ASSET_NAME: _AssetSpec(file_patterns=("lls48-*.zip",)),
    "lls48-curconmix-plus-b224": _AssetSpec(
        file_patterns=("lls48-spatial-b224-*", "lls48-mrtt-b224-*"), is_model=True
    ),
    "lls48-curconmix-plus-b384": _AssetSpec(
        file_patterns=("lls48-spatial-b384-*", "lls48-mrtt-b384-*"), is_model=True
    ),
    "lls48-spatial-b224": _AssetSpec(file_patterns=("lls48-spatial-b224-*",), is_model=True),
    "lls48-spatial-b384": _AssetSpec(file_patterns=("lls48-spatial-b384-*",), is_model=True),
    "cholect45-spatial-l224": _AssetSpec(
        file_patterns=("cholect45-spatial-l224-*",),
        license=f"CC BY-NC 4.0; trained on CholecT45, which is {CHOLECT45.license}",
        is_model=True,
    ),
    "lls48-mrtt-b224": _AssetSpec(file_patterns=("lls48-mrtt-b224-*",)),
    "lls48-mrtt-b384": _AssetSpec(file_patterns=("lls48-mrtt-b384-*",)),
    "lls48-mrtt-l224": _AssetSpec(file_patterns=("lls48-mrtt-l224-*",)),
}
ASSET_NAMES = tuple(_ASSET_SPECS)
MODEL_ASSET_NAMES = tuple(name for name, spec in _ASSET_SPECS.items() if spec.is_model)

_RELEASES_URL = f"{LLS48.homepage}/releases/download"
_MAX_SIZE_BYTES_BY_PATTERN = {
    METADATA_ARCHIVE: 9_696_101,
    "lls48-images-*": 2**30,  # The publisher splits the images into archives of at most this size.
    "lls48-mrtt-b*": 357_149_915,
    "lls48-mrtt-l224-*": 864_657_483,
    "lls48-spatial-b224-*": 349_785_025,
    "lls48-spatial-b384-*": 362_354_625,
    "cholect45-spatial-l224-*": 780_925_604,
}
_CHECKSUM_LINE = re.compile(r"\s*(?P<sha256>[0-9a-fA-F]{64})\s+\*?(?:\./)?(?P<name>.+?)\s*")


@dataclass(frozen=True, kw_only=True)
class AssetFile:
    """One file of an asset."""

    name: str
    sha256: str
    location: str | Path
    """A URL, or a local file that the user downloaded."""
    max_size_bytes: int | None = None
    """An upper bound on the size. It is known only for the publisher's files."""

    @property
    def local_path(self) -> Path | None:
        """The location, if it is a local file."""
        return self.location if isinstance(self.location, Path) else None

    def is_missing_locally(self) -> bool:
        """Return whether the location is a local file that does not exist."""
        return self.local_path is not None and not self.local_path.exists()


def get_asset_license(asset: str) -> str:
    """Return the license of `asset`, which must be one of `ASSET_NAMES`."""
    return _ASSET_SPECS[asset].license


def list_asset_files(
    asset: str, source: str | None = None, checksums: Path | None = None
) -> list[AssetFile]:
    """List the files of an asset, without network access.

    Args:
        asset: One of `ASSET_NAMES`.
        source: The URL of a mirror, or a local directory. Defaults to the publisher's releases.
        checksums: A `sha256sum` file that lists the files of `source`. Defaults to the pinned
            checksums of the publisher's files.

    Returns:
        The files sorted by name, except that the metadata archive is first.

    Raises:
        ConfigurationError: If `asset` is unknown, `source` is invalid, or `checksums` is given
            without `source` or lists no file of `asset`.
        FileFormatError: If `checksums` is malformed.
    """
    patterns = _get_asset_spec(asset).file_patterns
    if checksums and not source:
        raise ConfigurationError(
            f"checksums={checksums} describes a mirror, and therefore requires a source.",
            hint="Pass the mirror with --from.",
        )
    pinned_files = _list_pinned_files()
    if checksums:
        sha256_by_name = read_checksums(checksums)
    else:
        sha256_by_name = {name: pinned_file.sha256 for name, pinned_file in pinned_files.items()}

    asset_files = []
    for name, sha256 in sha256_by_name.items():
        if not any(fnmatch(name, pattern) for pattern in patterns):
            continue
        location = _resolve_location(source, name) if source else pinned_files[name].location
        if name in pinned_files and pinned_files[name].sha256 == sha256:
            asset_files.append(replace(pinned_files[name], location=location))
        else:
            asset_files.append(AssetFile(name=name, sha256=sha256, location=location))
    if not asset_files:
        raise ConfigurationError(f"{checksums} lists no file that matches {' or '.join(patterns)}.")
    return sorted(asset_files, key=lambda file: (file.name != METADATA_ARCHIVE, file.name))


def read_checksums(path: Path) -> dict[str, str]:
    """Read the output of `sha256sum`, and return the checksums by file name.

    Raises:
        FileFormatError: If the line of an archive or a weights file is malformed, a name contains
            a directory, or there is no checksum.
    """
    sha256_by_name = {}
    for line in decode_text(path.read_bytes(), errors="replace").splitlines():
        if entry := _CHECKSUM_LINE.fullmatch(line):
            sha256_by_name[entry["name"]] = entry["sha256"].lower()
        elif re.search(r"\.(zip|pth)\b", line) and not line.startswith("#"):
            raise FileFormatError(
                f"{path}: {line[:120]!r} is not of the form `<SHA-256>  <file name>`."
            )
    if not sha256_by_name:
        raise FileFormatError(f"{path} has no line of the form `<SHA-256>  <file name>`.")
    for name in sha256_by_name:
        if not re.fullmatch(r"\w[\w. -]*", name):
            raise FileFormatError(f"{path} lists {name!r}, which is not a plain file name.")
    return sha256_by_name


def _get_asset_spec(asset: str) -> _AssetSpec:
    if asset in (CHOLECT45.name.lower(), CHOLECT50.name.lower()):
        raise ConfigurationError(
            f"{asset} cannot be downloaded. CAMMA grants access on request: "
            f"see {CHOLECT50.homepage}.",
            hint="Then pass the extracted directory with --data.",
        )
    if asset not in _ASSET_SPECS:
        raise ConfigurationError(
            f"Unknown asset {asset!r}. Valid assets: {', '.join(ASSET_NAMES)}."
        )
    return _ASSET_SPECS[asset]


def _list_pinned_files() -> dict[str, AssetFile]:
    """Return the publisher's files by name."""
    return {
        name: AssetFile(
            name=name,
            sha256=sha256,
            location=f"{_RELEASES_URL}/{release_tag}/{name}",
            max_size_bytes=_get_max_size(name),
        )
        for release_tag, sha256_by_name in load_json_resource("checksums.json").items()
        for name, sha256 in sha256_by_name.items()
    }


def _get_max_size(name: str) -> int:
    sizes = _MAX_SIZE_BYTES_BY_PATTERN
    return next(size_bytes for pattern, size_bytes in sizes.items() if fnmatch(name, pattern))


def _resolve_location(source: str, name: str) -> str | Path:
    if re.match("https?://", source, re.IGNORECASE):
        return f"{source.rstrip('/')}/{name}"
    directory = Path(source).expanduser()
    if not directory.is_dir():
        raise ConfigurationError(
            f"source={source!r} is neither an HTTP(S) URL nor a directory.", hint="Check --from."
        )
    return directory / name
