"""The kinds of output file, each recognized by its content."""

__lazy_modules__ = ["pyarrow.parquet"]

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from pyarrow.parquet import ParquetFile, read_schema

FIGURE_CREATOR = "lls48 figure"
"""Stored in each figure's metadata."""

_MAX_READ_BYTES = 64 * 2**20
# Arrow quotes every column name. A spreadsheet or pandas does not, so an edited file is preserved.
_PREDICTION_HEADER = re.compile(
    rb'"frame_id"(,"(run|fold|class_names|(triplet|phase|step|task)(_\d+)?)")+\n'
)
_BLANK_ROW = re.compile(rb'"([^"]|"")*",+\n')
_COMPARISON_TABLE = re.compile(
    rb'"Baseline","Other","Metric","Baseline score",.*\n(".*"\n)*'
    rb"|\| Baseline \| Other \| Metric \| Baseline score \|.*\n(\|.*\|\n)*"
    rb"|\\begin\{tabular\}\{l+\}\n\\toprule\nBaseline & Other & Metric & Baseline score &.*\n"
    rb"\\midrule\n(.*\\\\\n)*\\bottomrule\n\\end\{tabular\}\n"
)
_CONTENT_SECURITY_POLICY = (
    b"\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'"
)
_MATPLOTLIB_PDF_HEADER = b"%PDF-1.4\n%\xac\xdc \xab\xba\n"
_MATPLOTLIB_SVG_HEADER = re.compile(rb"<\?xml [^>]*>\s+<!DOCTYPE svg ")


@dataclass(frozen=True, kw_only=True)
class OutputKind:
    """The kind of file that one writer produces, and may therefore overwrite."""

    name: str
    """Completes the sentence "Cannot write a ..."."""
    description: str
    """Completes the sentence "The file is not ..."."""
    matches: Callable[[Path], bool]
    """Returns whether an existing, non-empty file is of this kind."""
    suffixes: tuple[str, ...] = ()
    """The permitted suffixes. Empty permits any."""
    option: str | None = "--out"
    """The command-line option that names the file, for an error's hint."""


def _read_prefix(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_MAX_READ_BYTES)


def _is_prediction_file(path: Path) -> bool:
    if path.suffix.lower() == ".csv":
        with path.open("rb") as file:
            return bool(_PREDICTION_HEADER.fullmatch(file.readline(_MAX_READ_BYTES)))
    try:
        metadata = read_schema(path).metadata or {}
    except (pa.ArrowException, OSError):
        return False
    return b"lls48" in metadata or _is_blank_template(path)


def _is_blank_template(path: Path) -> bool:
    if path.suffix.lower() == ".csv":
        with path.open("rb") as file:
            has_header = _PREDICTION_HEADER.fullmatch(file.readline(_MAX_READ_BYTES))
            return bool(has_header) and all(map(_BLANK_ROW.fullmatch, file))
    try:
        with ParquetFile(path) as file:
            names = file.schema_arrow.names
            if names[:1] != ["frame_id"] or len(names) < 2:
                return False
            batches = file.iter_batches(columns=names[1:])
            columns = (column for batch in batches for column in batch.columns)
            return all(column.null_count == len(column) for column in columns)
    except (pa.ArrowException, OSError):
        return False


def _is_comparison(path: Path) -> bool:
    return bool(_COMPARISON_TABLE.fullmatch(_read_prefix(path)))


def _is_report(path: Path) -> bool:
    page = _read_prefix(path)
    return _CONTENT_SECURITY_POLICY + b'">' in page and b'<div class="cards">' in page


def _is_timeline(path: Path) -> bool:
    page = _read_prefix(path)
    return _CONTENT_SECURITY_POLICY in page and b"<title>Predicted timeline</title>" in page


def _is_figure(path: Path) -> bool:
    """Match the tag and Matplotlib's header, since a paper or an edited figure inherits the tag."""
    content = _read_prefix(path)
    tag = FIGURE_CREATOR.encode()
    if content.startswith(b"\x89PNG"):
        return tag in content[:256]
    if content.startswith(_MATPLOTLIB_PDF_HEADER):
        return tag in content
    return bool(_MATPLOTLIB_SVG_HEADER.match(content)) and tag in content[:2048]


PREDICTIONS = OutputKind(
    name="prediction file",
    description="a prediction file as lls48 writes it",
    matches=_is_prediction_file,
    suffixes=(".parquet", ".csv"),
)
TEMPLATE = OutputKind(
    name="template",
    description="a blank template",
    matches=_is_blank_template,
    suffixes=(".parquet", ".csv"),
)
COMPARISON = OutputKind(
    name="comparison",
    description="a table as `lls48 compare` writes it",
    matches=_is_comparison,
    suffixes=(".md", ".csv", ".tex"),
)
REPORT = OutputKind(
    name="report",
    description="a report that lls48 wrote",
    matches=_is_report,
    suffixes=(".html", ".htm"),
    option="--report",
)
TIMELINE = OutputKind(
    name="timeline",
    description="a timeline that lls48 wrote",
    matches=_is_timeline,
    suffixes=(".html", ".htm"),
    option="--timeline",
)
FIGURE = OutputKind(
    name="figure",
    description="a figure that lls48 drew",
    matches=_is_figure,
    suffixes=(".png", ".pdf", ".svg"),
    option=None,  # It differs between commands.
)
