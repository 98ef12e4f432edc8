"""Format Markdown tables and generated pages."""

from collections.abc import Iterable, Sequence

GENERATED_NOTICE = "<!-- Generated from the source code by `make docs`. Do not edit. -->"


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Format a Markdown table, with each cell on one line."""
    lines = []
    for row in [header, ["---"] * len(header), *rows]:
        cells = [" ".join(cell.split()).replace("|", r"\|") for cell in row]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def format_page(title: str, blocks: Iterable[str]) -> str:
    """Join the non-empty Markdown `blocks` into a page."""
    return "\n\n".join([GENERATED_NOTICE, f"# {title}", *filter(None, blocks)]) + "\n"
