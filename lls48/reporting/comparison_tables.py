"""Format a comparison as tables and sentences."""

from pathlib import Path

from lls48.errors import ConfigurationError
from lls48.metrics.registry import get_metric_title
from lls48.metrics.significance import is_significant
from lls48.outputs import COMPARISON, check_output_file, write_output_text
from lls48.reporting.formatting import UNDEFINED_TEXT, format_percent
from lls48.schema import LevelName
from lls48.schema.comparison import Comparison, Difference, LevelComparison
from lls48.tables.export import TABLE_FORMATTERS
from lls48.utils.text import format_count

Table = list[list[str]]
"""A header row, followed by the data rows."""

_SUFFIX_BY_FORMAT_NAME = {"markdown": "md", "latex": "tex"}
_DIFFERENCE_COLUMNS = ["Difference", "95% from", "95% to", "p"]
_MIN_PRINTED_P_VALUE = 0.001


def resolve_table_format(name: str) -> str:
    """Return the key in `TABLE_FORMATTERS` for a format's name or file extension.

    Raises:
        ConfigurationError: If the format is not Markdown, CSV or LaTeX.
    """
    suffix = _SUFFIX_BY_FORMAT_NAME.get(name.lower(), name.lower())
    if suffix not in TABLE_FORMATTERS:
        raise ConfigurationError(f"The table format {name!r} must be markdown, csv or latex.")
    return suffix


def format_comparison(comparison: Comparison, table_format: str) -> str:
    """Format all differences as one `markdown`, `csv` or `latex` table."""
    table = [["Baseline", "Other", "Metric", "Baseline score", "Other score", *_DIFFERENCE_COLUMNS]]
    for level_comparison in comparison.levels.values():
        for difference in level_comparison.differences:
            _, *rows = build_metric_table(level_comparison, difference)
            table += [[difference.baseline, difference.other, *row] for row in rows]
    return TABLE_FORMATTERS[resolve_table_format(table_format)](table)


def write_comparison(comparison: Comparison, path: Path) -> None:
    """Write all differences to a `.md`, `.csv` or `.tex` file."""
    check_output_file(path, COMPARISON)
    write_output_text(path, format_comparison(comparison, path.suffix[1:]), COMPARISON)


def build_metric_table(level_comparison: LevelComparison, difference: Difference) -> Table:
    """Build a row for each metric, with both scores, their difference and its uncertainty."""
    table = [["Metric", difference.baseline, difference.other, *_DIFFERENCE_COLUMNS]]
    for metric, estimate in difference.metrics.items():
        values = [
            level_comparison.scores[difference.baseline][metric].value,
            level_comparison.scores[difference.other][metric].value,
            estimate.value,
            *(estimate.interval or (None, None)),
        ]
        table.append(
            [get_metric_title(metric), *map(format_percent, values), _format_p_value(estimate.p)]
        )
    return table


def build_class_change_table(level: LevelName, difference: Difference) -> Table:
    """Build a row for each listed class, from the largest gain to the largest loss."""
    title = f"Gained and lost most, {'AP' if level == 'triplet' else 'Jaccard'}"
    table = [[title, "Frames", difference.baseline, difference.other, "Difference"]]
    for change in (*difference.gained, *reversed(difference.lost)):
        values = [change.baseline, change.other, change.other - change.baseline]
        table.append([change.name, f"{change.support:,}", *map(format_percent, values)])
    return table


def format_resampling(comparison: Comparison, level: LevelName) -> str:
    """Summarize in one line what was resampled at `level`."""
    level_comparison = comparison.levels[level]
    return (
        f"{comparison.dataset}, {comparison.split}, {level}s: {comparison.resamples:,} resamples "
        f"of {format_count(level_comparison.cases, 'procedure')}, "
        f"{'within' if level_comparison.within_folds else 'across'} folds"
    )


def format_verdict(difference: Difference, metric: str) -> str:
    """State whether the difference in `metric` is statistically significant, and its direction."""
    estimate = difference.metrics[metric]
    relation = "is not significantly different from"
    if estimate.value and is_significant(estimate.p):
        relation = "is better than" if estimate.value > 0 else "is worse than"
    return f"In {get_metric_title(metric)}, {difference.other} {relation} {difference.baseline}."


def _format_p_value(p_value: float | None) -> str:
    if p_value is None:
        return UNDEFINED_TEXT
    return f"{p_value:.3f}" if p_value >= _MIN_PRINTED_P_VALUE else f"<{_MIN_PRINTED_P_VALUE}"
