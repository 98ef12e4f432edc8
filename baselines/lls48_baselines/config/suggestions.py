"""Suggest the setting that an unknown key refers to, by spelling or by description."""

import difflib
import re
from collections.abc import Mapping, Sequence

TYPO_SIMILARITY = 0.8
MIN_SIMILARITY = 0.5


def suggest_keys(unknown_key: str, descriptions: Mapping[str, str]) -> list[str]:
    """Return the dotted keys that `unknown_key` most likely means, or an empty list.

    The last part of the key is matched as a misspelled field name (`optimizer`), then as a term in
    a description (`batch_size`) or the initials of one (`lr`), and last by loose similarity.

    Args:
        unknown_key: A dotted key that is not in `descriptions`.
        descriptions: The description of each valid key.
    """
    group, _, query = unknown_key.lower().rpartition(".")
    group_descriptions = {
        key: text for key, text in descriptions.items() if _get_group(key) == group
    }
    for candidates in (group_descriptions, descriptions) if group else (descriptions,):
        field_name = _match_spelling(query, candidates, TYPO_SIMILARITY)
        field_name = field_name or _match_description(query, candidates)
        if field_name:
            return _select_keys(field_name, candidates)
    if group:
        return difflib.get_close_matches(unknown_key, descriptions, cutoff=MIN_SIMILARITY)
    return _select_keys(_match_spelling(query, descriptions, MIN_SIMILARITY), descriptions)


def _get_group(key: str) -> str:
    return key.rpartition(".")[0]


def _get_field_name(key: str) -> str:
    return key.rpartition(".")[2]


def _select_keys(field_name: str | None, descriptions: Mapping[str, str]) -> list[str]:
    return [key for key in descriptions if _get_field_name(key) == field_name]


def _match_spelling(query: str, descriptions: Mapping[str, str], cutoff: float) -> str | None:
    field_names = set(map(_get_field_name, descriptions))
    return next(iter(difflib.get_close_matches(query, field_names, 1, cutoff)), None)


def _match_description(query: str, descriptions: Mapping[str, str]) -> str | None:
    """Return the field whose description has the term earliest: it starts with its subject."""
    query_words = _split_words(query)
    if not query_words:
        return None
    # Each pattern is a sequence of word prefixes: `grad_accum`, or the letters of an acronym.
    patterns = [query_words, list(query)] if len(query) > 1 else []
    positions: dict[str, int] = {}
    for key, description in descriptions.items():
        words = _split_words(description)
        for position in range(len(words)):
            if any(_starts_with_prefixes(words[position:], pattern) for pattern in patterns):
                positions[key] = position
                break
    return _get_field_name(min(positions, key=positions.__getitem__)) if positions else None


def _split_words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", text.lower())


def _starts_with_prefixes(words: Sequence[str], prefixes: Sequence[str]) -> bool:
    return len(words) >= len(prefixes) and all(map(str.startswith, words, prefixes))
