"""Upgrade or reject a stored JSON document according to its `format_version`.

To change a stored format, increment the `format_version` of its record, write a function that
converts a document of the previous version, and pass it to `read_record` in `migrations`.
"""

from collections.abc import Callable, Mapping
from typing import Any

from lls48.errors import FileFormatError
from lls48.version import __version__

VERSION_KEY = "format_version"
INITIAL_VERSION = 1
"""The version of a document that has no `format_version`."""

Document = dict[str, Any]
Migrations = Mapping[int, Callable[[Document], Document]]
"""For each old version, the function that converts a document to the next version."""


def upgrade_document(
    document: Document, current_version: int, source: object, migrations: Migrations | None = None
) -> Document:
    """Convert `document` to `current_version`.

    Args:
        document: A parsed JSON object.
        current_version: The version that this release of lls48 writes.
        source: The name of the document in error messages.
        migrations: The conversion from each older version to the next.

    Returns:
        The upgraded document, or `document` itself if it is current.

    Raises:
        FileFormatError: If the version is invalid, is newer than `current_version` or has no
            migration, or if the document does not have the structure of its version.
    """
    stored_version = document.get(VERSION_KEY, INITIAL_VERSION)
    description = f"{source} has {VERSION_KEY}={stored_version!r:.40}"
    if type(stored_version) is not int or stored_version < INITIAL_VERSION:
        raise FileFormatError(f"{description}, which is not a positive integer.")
    if stored_version > current_version:
        raise FileFormatError(
            f"{description}, so a newer lls48 wrote it: lls48 {__version__} reads up to "
            f"{VERSION_KEY}={current_version}. Upgrade lls48."
        )
    for version in range(stored_version, current_version):
        if not migrations or version not in migrations:
            raise FileFormatError(
                f"{description}, which lls48 {__version__} no longer reads. "
                "Open it with the older lls48 that wrote it."
            )
        try:
            document = migrations[version](document) | {VERSION_KEY: version + 1}
        except (AttributeError, LookupError, TypeError) as error:
            raise FileFormatError(f"{description}, but is not valid: {error!r:.200}.") from error
    return document
