"""The overwrite rule for a file: a writer overwrites only the kind of file that it writes."""

from lls48.outputs.kinds import (
    COMPARISON,
    FIGURE,
    PREDICTIONS,
    REPORT,
    TEMPLATE,
    TIMELINE,
    OutputKind,
)
from lls48.outputs.overwrite import check_output_file, write_output_table, write_output_text

__all__ = [
    "COMPARISON",
    "FIGURE",
    "PREDICTIONS",
    "REPORT",
    "TEMPLATE",
    "TIMELINE",
    "OutputKind",
    "check_output_file",
    "write_output_table",
    "write_output_text",
]
