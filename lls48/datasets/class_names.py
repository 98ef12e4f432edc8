"""Apply a user's class names, such as for LLS48's steps and tasks, which are published unnamed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from lls48.data.dataset import Dataset
from lls48.errors import ConfigurationError, FileFormatError
from lls48.schema import Level
from lls48.schema.vocabulary import normalize_level_name
from lls48.tables import open_table
from lls48.tables.reader import find_table
from lls48.utils.serialization import translate_validation_errors

CLASS_NAMES_FILE = "names.csv"

LevelClassNames = Mapping[int, str] | Sequence[str]
ClassNames = str | Path | Mapping[str, LevelClassNames]
"""The path of a table with the columns `level`, `number` and `name`, or the names by level."""


def find_class_names_file(root: Path) -> Path | None:
    """Return `names.csv` or `names.xlsx` in the dataset directory, if either exists."""
    return find_table(root, (CLASS_NAMES_FILE, "names.xlsx"))


def apply_class_names(dataset: Dataset, names: ClassNames) -> Dataset:
    """Return `dataset` with its classes renamed. An omitted or empty name changes nothing.

    Raises:
        ConfigurationError: If `names` has an unknown level or class index, or a duplicate name.
        FileFormatError: If `names` is a file that has two names for one class.
    """
    names_by_level: Mapping[str, LevelClassNames]
    if isinstance(names, Mapping):
        source = "names"
        names_by_level = names
    else:
        source = str(names)
        names_by_level = _read_class_names(Path(names))

    vocabulary = dataset.vocabulary
    valid_levels = [level for level in vocabulary.levels if level != "triplet"]
    for level, level_names in names_by_level.items():
        if level not in valid_levels:
            raise ConfigurationError(
                f"{source}: {dataset.name} has no level {level!r} whose classes can be renamed. "
                f"Valid levels: {', '.join(valid_levels) or 'none'}."
            )
        renamed_level = _rename_classes(getattr(vocabulary, level), level, level_names, source)
        vocabulary = vocabulary.model_copy(update={level: renamed_level})
    return replace(dataset, card=dataset.card.model_copy(update={"vocabulary": vocabulary}))


def _rename_classes(level_spec: Level, level: str, names: LevelClassNames, source: str) -> Level:
    if isinstance(names, str):
        raise ConfigurationError(
            f"{source}: level {level} needs a list of class names, not the string {names!r}."
        )
    classes = list(level_spec.classes)
    for class_index, name in names.items() if isinstance(names, Mapping) else enumerate(names):
        if not 0 <= class_index < len(classes):
            raise ConfigurationError(
                f"{source}: {level} {class_index} is outside the range 0 to {len(classes) - 1}."
            )
        if name:
            classes[class_index] = name
    with translate_validation_errors(source, ConfigurationError):
        return Level(classes=tuple(classes), multi_label=level_spec.multi_label)


def _read_class_names(path: Path) -> dict[str, dict[int, str]]:
    cells = open_table(path, ["level"]).read(["level", "number", "name"])
    levels = cells.read_strings("level")
    class_indices = cells.read_integers("number").tolist()
    names = cells.read_strings("name")
    names_by_level: dict[str, dict[int, str]] = {}
    for level, class_index, name in zip(levels, class_indices, names, strict=True):
        level_names = names_by_level.setdefault(normalize_level_name(level), {})
        first_name = level_names.setdefault(class_index, name)
        if first_name != name:
            raise FileFormatError(
                f"{path} names {level} {class_index} both {first_name!r} and {name!r}. "
                "Remove one of the rows."
            )
    return names_by_level
