"""The reference of every setting of every method."""

from collections.abc import Iterator
from typing import Any, get_args

from lls48.datasets.catalog import CHOLECT45, LLS48
from lls48_baselines.config import Preset, Settings
from lls48_baselines.methods.registry import METHODS
from lls48_baselines.recipe import Method
from scripts.reference.markdown import format_page, format_table


def iter_setting_descriptions(settings: Settings, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield the dotted key and description of each group and setting, in declaration order."""
    for name, field in type(settings).model_fields.items():
        yield prefix + name, field.description or ""
        value = getattr(settings, name)
        if isinstance(value, Settings):
            yield from iter_setting_descriptions(value, f"{prefix}{name}.")


def format_setting_value(value: object) -> str:
    """Format a value as inline code, in the syntax of `--set`."""
    if isinstance(value, list):
        value = ",".join(map(str, value))
    elif not isinstance(value, str):
        value = str(value).lower()
    return f"`{value}`"


def render_method(method: Method[Any]) -> Iterator[str]:
    """Yield the Markdown blocks of one method, with its settings in every preset."""
    yield f"## {method.name}"
    yield method.summary.rstrip(".") + "."
    if method.paper:
        yield f"Source: {method.paper.rstrip('.')}."
    yield f"Levels: {', '.join(method.levels)}."
    if method.deviations:
        yield "Differences from the original:" if method.paper else "Notes:"
        yield "\n".join(f"- {deviation}" for deviation in method.deviations)

    presets = get_args(Preset)
    cells_by_key: dict[str, list[str]] = {}
    for preset in presets:
        lls48_values = method.preset(preset, LLS48.name, {}).to_flat_dict()
        for key, value in method.preset(preset, CHOLECT45.name, {}).to_flat_dict().items():
            cell = format_setting_value(value)
            if lls48_values[key] != value:
                cell += f" (LLS48: {format_setting_value(lls48_values[key])})"
            cells_by_key.setdefault(key, []).append(cell)

    rows = []
    for key, description in iter_setting_descriptions(method.preset("paper", LLS48.name, {})):
        if key in cells_by_key:
            rows.append([f"`{key}`", *cells_by_key[key], description])
        else:
            rows.append([f"**{key}**", *[""] * len(presets), description])
    yield format_table(["Key", *presets, "Description"], rows)


def render_settings_page() -> str:
    """Render every setting of every built-in method."""
    blocks = [
        "Change a hyperparameter with `lls48 train METHOD --set KEY=VALUE`, or with `settings=` in "
        "Python. The columns give its value in each [preset](../guides/training.md#presets), and "
        "bold rows introduce groups. A few defaults also depend on the backbone; `--dry-run` "
        "prints the values that a command will use.",
        "Methods: " + ", ".join(f"[`{name}`](#{name})" for name in METHODS),
    ]
    for method in METHODS.values():
        blocks.extend(render_method(method))
    return format_page("Settings reference", blocks)
