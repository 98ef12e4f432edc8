"""Read a vocabulary from a table, a JSON file or another dataset."""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any, get_args

import numpy as np

from lls48.datasets import open_dataset
from lls48.datasets.parsing.class_lookup import normalize_class_name
from lls48.errors import FileFormatError
from lls48.schema import Vocabulary, WorkflowLevel
from lls48.schema.vocabulary import normalize_level_name
from lls48.tables import open_table
from lls48.utils.serialization import translate_validation_errors
from lls48.utils.text import decode_text
from lls48_annotation_app.domain.component_names import ComponentNames

LEVEL_NAMES = (*get_args(WorkflowLevel), "triplet")
NULL_TARGET_NAMES = ("null", "null verb", "null target")
"""The normalized targets that mark a null triplet."""


def read_vocabulary(path: Path) -> Vocabulary:
    """Read the classes of every level.

    Args:
        path: A dataset directory; a JSON file with a vocabulary or a whole dataset card; or a
            table with the columns `level` and `name`. A table's classes are indexed by its column
            `number` if it has one, and otherwise in row order.

    Raises:
        FileFormatError: If the file is not a valid vocabulary.
    """
    if path.is_dir():
        return open_dataset(path).vocabulary
    document = _read_json(path) if path.suffix.lower() == ".json" else _read_table(path)
    with translate_validation_errors(f"The vocabulary in {path}", FileFormatError):
        return Vocabulary.model_validate(document)


def _read_json(path: Path) -> Any:
    text = decode_text(path.read_bytes(), path)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FileFormatError(f"{path} is not valid JSON: {error}.") from None
    return document.get("vocabulary", document) if isinstance(document, dict) else document


def _read_table(path: Path) -> dict[str, Any]:
    table = open_table(path, ["level"])
    has_number_column = "number" in table.columns
    cells = table.read(["name", "level", "number"] if has_number_column else ["name", "level"])
    names = cells.read_strings("name")
    cells.raise_if_any(np.array(names)[:, None] == "", ["name"], "empty")
    level_texts = cells.read_strings("level")
    sort_keys = cells.read_integers("number") if has_number_column else np.arange(len(names))

    names_by_level: dict[str, list[str]] = defaultdict(list)
    for row_index in np.argsort(sort_keys, kind="stable"):
        name = names[row_index]
        level = normalize_level_name(level_texts[row_index])
        if level not in LEVEL_NAMES:
            raise FileFormatError(
                f"{path}: the class {name!r} has level={level_texts[row_index]!r}, which is not "
                f"one of {', '.join(LEVEL_NAMES)}."
            )
        expected_index = len(names_by_level[level])
        if has_number_column and sort_keys[row_index] != expected_index:
            raise FileFormatError(
                f"{path}: the {level} {name!r} has number={sort_keys[row_index]}, expected "
                f"{expected_index}. Number each level's classes from 0 without gaps, or remove "
                "the column `number`."
            )
        names_by_level[level].append(name)

    triplet_names = names_by_level.pop("triplet", [])
    document: dict[str, Any] = {
        level: {"classes": class_names} for level, class_names in names_by_level.items()
    }
    document["actions"] = _parse_triplets(path, triplet_names) if triplet_names else None
    return document


def _parse_triplets(path: Path, triplet_names: list[str]) -> dict[str, Any]:
    """Return the fields of `Actions`, with components indexed in order of first occurrence."""
    instruments = ComponentNames()
    verbs = ComponentNames()
    targets = ComponentNames()
    triplets = []
    for triplet_name in triplet_names:
        components = [component.strip() for component in re.split("[,;]", triplet_name)]
        if len(components) != 3 or not all(components):
            raise FileFormatError(
                f"{path}: the triplet {triplet_name!r} is not of the form "
                "'instrument, verb, target'."
            )
        instrument, verb, target = components
        triplet = {
            "instrument": instruments.add_name(instrument),
            "verb": verbs.add_name(verb),
            "target": targets.add_name(target),
            "null": normalize_class_name(target) in NULL_TARGET_NAMES,
        }
        triplets.append(triplet)
    return {
        "instruments": instruments.names,
        "verbs": verbs.names,
        "targets": targets.names,
        "triplets": triplets,
    }
