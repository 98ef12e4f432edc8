"""Decode, sort and format text."""

import json
import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Literal

from lls48.errors import FileFormatError

REPLACEMENT_CHARACTER = "\N{REPLACEMENT CHARACTER}"

_MAX_ITEM_LENGTH = 120


def decode_text(
    content: bytes | bytearray,
    source: Path | str = "The file",
    errors: Literal["strict", "replace"] = "strict",
) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, with or without a byte-order mark.

    Legacy code pages are not detected: a short file is valid in several, with different characters.

    Args:
        content: The bytes of the file.
        source: The name of the file in the error message.
        errors: With `replace`, invalid bytes become `REPLACEMENT_CHARACTER`, and the caller must
            reject every value that it uses and that contains one.

    Raises:
        FileFormatError: If `errors` is `strict` and `content` is not valid Unicode.
    """
    try:
        return content.decode(json.detect_encoding(content), errors)
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise FileFormatError(
            f"{source}, line {line_number}: the text is not UTF-8. Save the file as UTF-8."
        ) from None


def get_natural_sort_key(name: str) -> tuple[str, str]:
    """Return a case-insensitive sort key that orders `VID2` before `VID10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name


def format_truncated_list(items: Collection[object], max_items: int = 3) -> str:
    """Format the first `max_items` items and the count of the rest: `a, b, c and 7 more`."""
    text = ", ".join(str(item)[:_MAX_ITEM_LENGTH] for item in islice(items, max_items))
    return text if len(items) <= max_items else f"{text} and {len(items) - max_items:,} more"


def format_count(count: int, noun: str) -> str:
    """Format `count` with a singular or plural `noun`: `1 frame`, `1,200 frames`."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def format_byte_count(byte_count: float) -> str:
    """Format a size in decimal megabytes or gigabytes: `12.5 MB`."""
    return f"{byte_count / 1e9:,.1f} GB" if byte_count >= 1e9 else f"{byte_count / 1e6:,.1f} MB"
