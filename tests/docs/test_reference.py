"""The generated reference pages match the source code."""

import ast

import pytest

from scripts import generate_reference
from scripts.reference import source_rendering


@pytest.mark.slow
@pytest.mark.parametrize("file_name", generate_reference.RENDERERS_BY_FILE_NAME)
def test_reference_page_is_up_to_date(file_name):
    expected = generate_reference.RENDERERS_BY_FILE_NAME[file_name]()
    actual = (generate_reference.REFERENCE_DIRECTORY / file_name).read_text("utf-8")
    assert actual.splitlines() == expected.splitlines(), f"Run `make docs` to update {file_name}."


def test_format_docstring_converts_google_sections():
    docstring = """Resize frames.

    Args:
        size: Height and width,
            in pixels: at most 4,096.
        **options: Filter options.

    Returns:
        The frames.
    """
    assert source_rendering.format_docstring(docstring) == (
        "Resize frames.\n\n"
        "**Args:**\n\n"
        "- `size`: Height and width, in pixels: at most 4,096.\n"
        "- `**options`: Filter options.\n\n"
        "**Returns:** The frames."
    )


def test_split_attributes_section_returns_descriptions_by_name():
    docstring = "A fold.\n\nAttributes:\n    index: Counted\n        from 0.\n    test: Frames."
    remainder, descriptions = source_rendering.split_attributes_section(docstring)
    assert remainder.strip() == "A fold."
    assert descriptions == {"index": "Counted from 0.", "test": "Frames."}


def test_format_signature_wraps_only_between_parameters():
    parameters = [
        "sizes: Mapping[str, Sequence[tuple[int, int]]]",
        "*",
        "folds: Sequence[int] = (0, 1)",
        "separator: str = ', '",
    ]
    (node,) = ast.parse(f"def resize(self, {', '.join(parameters)}) -> None: ...").body
    lines = source_rendering.format_signature(node, "resize").splitlines()
    assert lines[1:-1] == ["resize(", *(f"    {text}," for text in parameters), ") -> None"]
