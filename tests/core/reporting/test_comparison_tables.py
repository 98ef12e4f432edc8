import csv
import io

import pytest

from lls48.reporting.comparison_tables import format_verdict
from lls48.schema.comparison import Difference, Estimate
from lls48.tables.export import format_csv, format_latex, format_markdown

ROWS_WITH_MARKUP = [
    ["Name", "Difference"],
    ["=cmd|' /C calc'!A0", "-1.50"],
    [r"[1] \input{x} 50% <b>", "+2"],
]


@pytest.mark.parametrize(
    ("value", "p_value", "expected_relation"),
    [
        (0.1, 0.01, "better"),
        (-0.1, 0.01, "worse"),
        (0.1, 0.05, "not significant"),
        (0.1, None, "not significant"),
    ],
)
def test_verdict_has_a_direction_only_if_significant(value, p_value, expected_relation):
    metrics = {"ap_ivt": Estimate(value=value, interval=None, p=p_value)}
    difference = Difference(baseline="old", other="new", metrics=metrics, gained=(), lost=())
    assert expected_relation in format_verdict(difference, "ap_ivt")


def test_csv_table_escapes_formulas_but_not_numbers():
    rows = list(csv.reader(io.StringIO(format_csv(ROWS_WITH_MARKUP))))
    assert rows[1] == ["'=cmd|' /C calc'!A0", "-1.50"]


def test_latex_table_escapes_commands():
    expected_row = r"{[}1] \textbackslash{}input\{x\} 50\% \textless{}b\textgreater{} & +2"
    assert expected_row in format_latex(ROWS_WITH_MARKUP)


def test_markdown_table_escapes_pipes_and_html():
    table = format_markdown(ROWS_WITH_MARKUP)
    assert r"| =cmd\|' /C calc'!A0 | -1.50 |" in table
    assert "<b>" not in table
