"""Format small tables as Markdown, CSV or LaTeX, escaping any markup in their cells."""

import csv
import io
import re
from collections.abc import Callable, Sequence

from lls48.tables.writer import FORMULA_PREFIX_PATTERN

TextRows = Sequence[Sequence[str]]
"""The header, then the data rows."""

_MARKDOWN_SPECIAL_CHARACTER = re.compile(r"([\\`*_\[\]<>|&~$])")
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "–": "--",
    }
)


def format_csv(rows: TextRows) -> str:
    """Format `rows` as CSV in which a spreadsheet evaluates no cell as a formula."""
    output = io.StringIO()
    # Every cell is quoted, since some spreadsheets also split at semicolons.
    writer = csv.writer(output, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerows(map(_escape_formula, row) for row in rows)
    return output.getvalue()


def format_markdown(rows: TextRows) -> str:
    """Format `rows` as a Markdown table."""
    header, *body = ([_escape_markdown(cell) for cell in row] for row in rows)
    delimiter_row = ["---"] * len(header)
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, delimiter_row, *body))


def format_latex(rows: TextRows) -> str:
    """Format `rows` as a `tabular` environment for the booktabs package."""
    header, *body = (" & ".join(map(_escape_latex, row)) + r" \\" for row in rows)
    column_spec = "l" * len(rows[0])
    lines = [
        rf"\begin{{tabular}}{{{column_spec}}}",
        r"\toprule",
        header,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


TABLE_FORMATTERS: dict[str, Callable[[TextRows], str]] = {
    "md": format_markdown,
    "csv": format_csv,
    "tex": format_latex,
}
"""Keyed by file extension."""


def _escape_formula(cell: str) -> str:
    is_signed_number = re.fullmatch(r"[+-][\d.]+", cell)
    return f"'{cell}" if re.match(FORMULA_PREFIX_PATTERN, cell) and not is_signed_number else cell


def _escape_markdown(cell: str) -> str:
    return _MARKDOWN_SPECIAL_CHARACTER.sub(r"\\\1", _collapse_whitespace(cell))


def _escape_latex(cell: str) -> str:
    return _collapse_whitespace(cell).translate(_LATEX_ESCAPES)


def _collapse_whitespace(cell: str) -> str:
    return " ".join(cell.split())
