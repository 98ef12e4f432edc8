"""User-defined class names."""

import pytest

import lls48
from lls48.errors import ConfigurationError, FileFormatError


def test_names_file_in_the_dataset_directory_is_applied(dataset_copy):
    assert lls48.open_dataset(dataset_copy).vocabulary.step.classes == (None,) * 5
    text = "Level;Number;Name\nStep;1;간 절제\ntask;17;Bagging\n"
    (dataset_copy / "names.csv").write_text(text, "utf-8")
    vocabulary = lls48.open_dataset(dataset_copy).vocabulary
    assert vocabulary.names("step")[:2] == ("step 0", "간 절제")
    assert vocabulary.names("task")[17] == "Bagging"


@pytest.mark.parametrize(
    ("names", "offending_value"),
    [
        ({"step": {5: "Closing"}}, "step 5"),
        ({"phase": ["Access"]}, "'phase'"),
        ({"step": "Access"}, "'Access'"),
        ({"step": ["access", "access"]}, "access"),
    ],
)
def test_invalid_names_are_rejected(synthetic_directory, names, offending_value):
    with pytest.raises(ConfigurationError, match=offending_value):
        lls48.open_dataset(synthetic_directory, names)


def test_two_names_for_one_class_are_rejected(synthetic_directory, tmp_path):
    path = tmp_path / "names.csv"
    path.write_text("level,number,name\nstep,1,Access\nstep,1,Closing\n")
    with pytest.raises(FileFormatError, match=r"Access.*Closing"):
        lls48.open_dataset(synthetic_directory, path)
