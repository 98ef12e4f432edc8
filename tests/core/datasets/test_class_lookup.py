"""Parsing the labels in table cells."""

import re

import pytest

from lls48.errors import InputError
from tests.support.dataset_files import PLAIN_CARD, PLAIN_HEADER, create_plain_dataset


def read_multi_label_cells(directory, texts, card=PLAIN_CARD):
    rows = [[f"{index}.png", "a", "v", text, ""] for index, text in enumerate(texts)]
    return create_plain_dataset(directory, [PLAIN_HEADER, *rows], card).get_column("phase")


@pytest.mark.parametrize(
    ("texts", "expected_labels"),
    [
        (["1,0", "0,1"], [[0, 1], [0, 1]]),
        (["1,00", "0,0", "1.0", "1E+00", "1, 0"], [[1], [0], [1], [1], [0, 1]]),
        (["-1", "-1.0", "[-1]", "none"], [None, None, None, []]),
    ],
)
def test_multi_label_cells_are_parsed(tmp_path, texts, expected_labels):
    assert read_multi_label_cells(tmp_path, texts) == expected_labels


@pytest.mark.parametrize("text", ["1,0", "|", "-1|0", "-2", "1.0000001", "0|2", "[1, 1]"])
def test_ambiguous_or_invalid_multi_label_cell_is_rejected(tmp_path, text):
    with pytest.raises(InputError, match=re.escape(repr(text))):
        read_multi_label_cells(tmp_path, [text, "1"])


def test_single_label_cell_accepts_decimal_comma_and_minus_one(tmp_path):
    rows = [PLAIN_HEADER, ["1.png", "a", "v", "", "1,0"], ["2.png", "a", "v", "", "-1"]]
    assert create_plain_dataset(tmp_path, rows).get_column("step") == [1, None]


def test_class_names_that_differ_only_in_punctuation_stay_distinct(tmp_path):
    phase = {"classes": ["port a", "port_a", "a;b"], "multi_label": True}
    card = PLAIN_CARD | {"vocabulary": PLAIN_CARD["vocabulary"] | {"phase": phase}}
    assert read_multi_label_cells(tmp_path, ["Port a", "port_a", "a;b"], card) == [[0], [1], [2]]
