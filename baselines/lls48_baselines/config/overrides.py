"""The `KEY=VALUE` syntax of a setting."""

from collections.abc import Iterable

from lls48.errors import ConfigurationError


def parse_overrides(assignments: Iterable[str]) -> dict[str, str]:
    """Parse `KEY=VALUE` strings. Keys are case-insensitive, and `-` stands for `_`.

    Raises:
        ConfigurationError: If an assignment has no `=`.
    """
    overrides = {}
    for assignment in assignments:
        key, separator, value = assignment.partition("=")
        if not separator:
            raise ConfigurationError(
                f"The override {assignment!r} must have the form KEY=VALUE.",
                hint="For example, pass --set seed=1.",
            )
        overrides[key.strip().lower().replace("-", "_")] = value.strip()
    return overrides


def format_setting_value(value: object) -> str:
    """Format a value of `Settings.to_flat_dict` as the `VALUE` of an override."""
    if isinstance(value, list):
        return ",".join(map(str, value))
    return value if isinstance(value, str) else str(value).lower()
