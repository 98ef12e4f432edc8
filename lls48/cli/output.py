"""Print tables and results to standard output. Users' text is never interpreted as markup."""

__lazy_modules__ = [
    "lls48.metrics.registry",
    "lls48.reporting",
    "lls48.schema",
    "rich",
    "rich.console",
    "rich.table",
]

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from lls48.metrics.registry import get_metric_title, is_headline_metric
from lls48.reporting import formatting
from lls48.schema import Result

_CONSOLE_WIDTH = 1000
"""Wide enough that no cell is truncated, however narrow the terminal is."""


def print_table(
    header: Sequence[str],
    rows: Iterable[Sequence[str]],
    *,
    text_column_count: int = 1,
    bold_rows: Sequence[str] = (),
) -> None:
    """Print a table between blank lines.

    Args:
        header: The column titles.
        rows: The cells of each row.
        text_column_count: This many leading columns are left-aligned, and the rest right-aligned.
        bold_rows: The first cells of the rows to emphasize.
    """
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, title in enumerate(header):
        table.add_column(title, justify="left" if index < text_column_count else "right")
    for row in rows:
        table.add_row(*row, style="bold" if row[0] in bold_rows else None)
    console = Console(markup=False, highlight=False, emoji=False, width=_CONSOLE_WIDTH)
    console.print()
    console.print(table)
    console.print()


def print_result(result: Result, include_variants: bool = False) -> None:
    """Print the headline metrics of `result`, or all metrics if `include_variants` is true."""
    print(f"{formatting.format_scope(result)} ({'official' if result.official else 'unofficial'})")
    extra_columns = formatting.get_extra_columns(result)
    header = ["Metric", "Mean", *formatting.get_column_titles(result), *extra_columns]
    rows = [
        [
            get_metric_title(name),
            formatting.format_mean_and_std(metric),
            *map(formatting.format_percent, metric.folds),
            *(format_cell(metric) for format_cell in extra_columns.values()),
        ]
        for name, metric in result.metrics.items()
        if include_variants or is_headline_metric(name)
    ]
    main_titles = [get_metric_title(name) for name in formatting.list_main_metrics(result)]
    print_table(header, rows, bold_rows=main_titles)
    print(formatting.format_protocol(result), *result.notes, sep="\n")
