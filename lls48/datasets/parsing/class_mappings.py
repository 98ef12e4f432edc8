"""Read the publishers' `index:name` class mappings, and derive the triplet map from them."""

import logging
import re
from collections.abc import Mapping, Sequence
from itertools import chain, product
from pathlib import Path

from lls48.datasets.catalog import build_triplets
from lls48.errors import FileFormatError
from lls48.schema import Actions
from lls48.tables.delimited import read_text
from lls48.utils.serialization import translate_validation_errors
from lls48.utils.text import REPLACEMENT_CHARACTER, format_truncated_list

logger = logging.getLogger(__name__)

_COMPONENT_KINDS = ("instrument", "verb", "target")
MAPPING_KINDS = (*_COMPONENT_KINDS, "triplet")

_MAPPING_ENTRY = re.compile(r'[\s"]*(?P<index>\d+)\s*:(?P<name>.*)')
_COMPONENT_SEPARATOR = re.compile(r"[,;\t]")


def read_actions(directory: Path, file_name_template: str) -> Actions:
    """Read a triplet vocabulary from one mapping file for each of `MAPPING_KINDS`.

    Args:
        directory: The directory of the mapping files.
        file_name_template: The file name, with `{}` in place of the kind.

    Raises:
        FileFormatError: If a mapping is malformed, or a triplet has an unknown component.
    """
    names_by_kind = {
        kind: _read_class_mapping(directory / file_name_template.format(kind))
        for kind in MAPPING_KINDS
    }
    return build_actions(names_by_kind, directory)


def list_class_names(name_by_index: Mapping[int, str], source: Path) -> list[str]:
    """Return the names in index order.

    Raises:
        FileFormatError: If the mapping from `source` is empty, or skips an index.
    """
    expected_indices = range(max(len(name_by_index), 1))
    if missing_indices := [index for index in expected_indices if index not in name_by_index]:
        raise FileFormatError(
            f"{source} has no name for class {format_truncated_list(missing_indices)}."
        )
    return [name_by_index[index] for index in expected_indices]


def build_actions(names_by_kind: Mapping[str, Sequence[str]], source: Path) -> Actions:
    """Build a triplet vocabulary from the class names of each of `MAPPING_KINDS`.

    A triplet name joins its component names with commas. A component name can itself contain a
    comma, so each triplet name is matched whole against all combinations.

    Raises:
        FileFormatError: If a triplet name in `source` matches no combination, or the vocabulary
            is invalid.
    """
    component_tokens = [list(map(_tokenize_name, names_by_kind[kind])) for kind in _COMPONENT_KINDS]
    token_combinations = product(*component_tokens)
    index_combinations = product(*(range(len(tokens)) for tokens in component_tokens))
    indices_by_tokens = {
        tuple(chain(*tokens)): indices
        for tokens, indices in zip(token_combinations, index_combinations, strict=True)
    }
    triplet_names = names_by_kind["triplet"]
    unknown_names = [
        repr(name) for name in triplet_names if _tokenize_name(name) not in indices_by_tokens
    ]
    if unknown_names:
        raise FileFormatError(
            f"{source}: the triplet {format_truncated_list(unknown_names)} is not a combination of "
            "a listed instrument, verb and target. Restore the publisher's class mappings."
        )
    component_indices = [indices_by_tokens[_tokenize_name(name)] for name in triplet_names]
    with translate_validation_errors(source, FileFormatError):
        return Actions(
            instruments=tuple(names_by_kind["instrument"]),
            verbs=tuple(names_by_kind["verb"]),
            targets=tuple(names_by_kind["target"]),
            triplets=build_triplets(component_indices, len(names_by_kind["target"])),
        )


def _read_class_mapping(path: Path) -> list[str]:
    """Read `index:name` lines, and skip titles, comments and blank lines."""
    name_by_index: dict[int, str] = {}
    for line_number, line in enumerate(read_text(path).splitlines(), start=1):
        location = f"{path}, line {line_number}"
        if entry := _MAPPING_ENTRY.match(line):
            index = int(entry["index"])
            if REPLACEMENT_CHARACTER in line:
                raise FileFormatError(f"{location}: the text is not UTF-8. Save the file as UTF-8.")
            if index in name_by_index:
                raise FileFormatError(
                    f"{location}: class {index} is listed twice. Remove one line."
                )
            name_by_index[index] = entry["name"].replace('"', "").strip(" ,;\t")
            continue
        text = line.strip(' ",;\t`')
        is_title = not name_by_index
        if is_title or not text or text.startswith("#"):
            continue
        if text[0].isdigit():
            raise FileFormatError(f"{location}: {line[:60]!r} is not of the form index:name.")
        logger.warning("%s: skipped %r, which is not of the form index:name.", location, line[:60])
    return list_class_names(name_by_index, path)


def _tokenize_name(name: str) -> tuple[str, ...]:
    return tuple(token.strip().casefold() for token in _COMPONENT_SEPARATOR.split(name))
