"""Upgrade what earlier releases stored in `run.json`. No other module knows its old forms.

- To change the manifest's structure, raise `RunManifest.format_version` and add a function to
  `MANIFEST_MIGRATIONS`. Renaming or removing a setting is such a change.
- To add a setting to a built-in method, add an entry to `ADDED_SETTINGS`.

State-dict keys are upgraded by `nn.migrations`.
"""

import logging
from collections.abc import Mapping
from typing import Any

from lls48.errors import FileFormatError
from lls48.schema.migrations import Migrations
from lls48.utils.text import format_truncated_list

logger = logging.getLogger(__name__)

MANIFEST_MIGRATIONS: Migrations = {}
ADDED_SETTINGS: dict[str, dict[str, Any]] = {}
"""By method name and dotted key, the value that reproduces runs from before the setting existed."""


def complete_settings(
    method_name: str,
    stored_settings: Mapping[str, Any],
    preset_settings: Mapping[str, Any],
    *,
    is_plug_in: bool,
    source: object,
) -> dict[str, Any]:
    """Return `stored_settings` with a value for each setting that the run predates.

    The preset is no substitute for a missing value, since it describes today's recipe and not the
    one that trained the stored weights.

    Args:
        method_name: The run's method.
        stored_settings: The run's settings, by dotted key.
        preset_settings: The current settings of the run's preset, by dotted key.
        is_plug_in: Whether another package defines the method. It cannot extend `ADDED_SETTINGS`,
            so its missing settings take the preset's values, with a warning.
        source: Names the manifest in messages.

    Raises:
        FileFormatError: If a built-in method's setting is neither stored nor in `ADDED_SETTINGS`.
    """
    settings = ADDED_SETTINGS.get(method_name, {}) | dict(stored_settings)
    missing = {key: value for key, value in preset_settings.items() if key not in settings}
    if missing and not is_plug_in:
        raise FileFormatError(
            f"{source} lacks settings of {method_name}: {format_truncated_list(list(missing))}. "
            "Restore the file, or repeat the training command to write it again."
        )
    if missing:
        assignments = ", ".join(f"{key}={value}" for key, value in missing.items())
        logger.warning(
            "%s lacks settings of %s, so its current preset is assumed: %s.",
            source,
            method_name,
            assignments,
        )
    return settings | missing
