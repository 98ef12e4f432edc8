import json

import pytest

from lls48.errors import InputError
from lls48_annotation_app.exchange.import_vocabulary import read_vocabulary
from tests.support.workbooks import write_workbook


def test_spreadsheet_csv_with_title_row_and_level_synonyms_is_read(tmp_path):
    path = tmp_path / "classes.csv"
    path.write_text(
        "Our classes\n\nLevel;Name\nSteps;Access\n;\nstep;Resection\n"
        "action;Hook, cut, liver\ntriplet;hook, null_verb, null_target\n",
        "utf-8-sig",
    )
    vocabulary = read_vocabulary(path)
    assert vocabulary.names("step") == ("Access", "Resection")
    assert vocabulary.actions.instruments == ("Hook",)
    assert [triplet.null for triplet in vocabulary.actions.triplets] == [False, True]


def test_vocabulary_is_read_from_dataset_card_json(dataset, tmp_path):
    path = tmp_path / "card.json"
    path.write_text(json.dumps({"vocabulary": dataset.vocabulary.model_dump()}))
    assert read_vocabulary(path) == dataset.vocabulary


def test_number_column_orders_workbook_classes(tmp_path):
    rows = [["level", "number", "name"], ["step", 1, "절제"], ["step", 0, "Accès"]]
    path = write_workbook(tmp_path / "classes.xlsx", rows)
    assert read_vocabulary(path).names("step") == ("Accès", "절제")


@pytest.mark.parametrize(
    ("file_name", "text", "expected_values"),
    [
        ("a.csv", "level,number,name\nstep,1,Access\n", ["Access", "number=1"]),
        ("a.csv", "level,name\nstage 2,Access\n", ["Access", "stage 2"]),
        ("a.csv", "level,name\ntriplet,hook cut\n", ["hook cut"]),
        ("a.csv", "level,name\nstep,Access\nstep,\n", ["name", "row 2"]),
        ("a.csv", "level,name\nstep,Accès\n", ["line 2", "UTF-8"]),
        ("a.json", '{"step":\n{"classes": ["Accès"]}}', ["line 2", "UTF-8"]),
    ],
)
def test_invalid_vocabulary_is_rejected(tmp_path, file_name, text, expected_values):
    (tmp_path / file_name).write_text(text, "cp1252")
    with pytest.raises(InputError) as error_info:
        read_vocabulary(tmp_path / file_name)
    for value in expected_values:
        assert value in str(error_info.value)
