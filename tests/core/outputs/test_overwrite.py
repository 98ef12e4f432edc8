"""Each writer overwrites only the kind of file that it writes."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import lls48
from lls48.errors import InputError, OutputExistsError
from lls48.evaluation.template import write_template
from lls48.reporting.plots import save_figure
from lls48.reporting.timeline import write_timeline
from tests.support.files import hash_directory, read_rows, write_rows


@pytest.fixture(scope="module")
def predictions(synthetic_directory):
    dataset = lls48.open_dataset(synthetic_directory)
    return lls48.Predictions(dataset.frame_ids, dataset.labels().astype(float))


@pytest.fixture(scope="module")
def writers(synthetic_directory, predictions):
    dataset = lls48.open_dataset(synthetic_directory)
    result = lls48.evaluate(predictions, dataset)
    vocabularies = {"triplet": dataset.vocabulary}
    edges = np.arange(len(dataset) + 1.0)
    return {
        "predictions": predictions.write,
        "template": lambda path: write_template(dataset, path),
        "report": lambda path: lls48.write_report(result, path),
        "timeline": lambda path: write_timeline(path, predictions, None, vocabularies, edges, []),
        "figure": lambda path: save_figure(Figure((1, 1)), path),
    }


def assert_preserved(write, path, error_class=OutputExistsError):
    """Assert that `write(path)` raises, and leaves the file unchanged."""
    content = path.read_bytes()
    with pytest.raises(error_class, match=path.name):
        write(path)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    "file_name",
    [
        "predictions.csv",
        "predictions.parquet",
        "template.csv",
        "template.parquet",
        "report.html",
        "timeline.html",
        "figure.png",
        "figure.pdf",
        "figure.svg",
    ],
)
def test_writer_overwrites_an_empty_file_and_its_output_only(writers, tmp_path, file_name):
    path = tmp_path / file_name
    write = writers[path.stem]
    path.touch()
    write(path)
    write(path)
    path.write_text("frame_id,comment\na,a user's note\n")
    assert_preserved(write, path)


@pytest.mark.parametrize(
    ("file_name", "other_kind"),
    [
        ("timeline.html", "report"),
        ("report.html", "timeline"),
        ("predictions.csv", "template"),
        ("predictions.parquet", "template"),
    ],
)
def test_writer_preserves_another_kind_of_output(writers, tmp_path, file_name, other_kind):
    path = tmp_path / file_name
    writers[path.stem](path)
    assert_preserved(writers[other_kind], path)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_predictions_overwrite_a_blank_template(writers, tmp_path, suffix):
    writers["template"](tmp_path / f"template{suffix}")
    writers["predictions"](tmp_path / f"template{suffix}")


def test_edited_template_is_preserved(writers, tmp_path):
    path = tmp_path / "template.csv"
    writers["template"](path)
    path.write_text(path.read_text()[:-1] + "1\n")
    assert_preserved(writers["template"], path)
    write_rows(path, read_rows(path))
    assert_preserved(writers["predictions"], path)


def test_dataset_files_are_preserved(writers, dataset_copy):
    assert_preserved(writers["figure"], next(dataset_copy.rglob("*.png")))
    label_path = dataset_copy / "dataframe/LLS48_TRI195.csv"
    assert_preserved(writers["predictions"], label_path, InputError)


def test_dataset_table_name_is_reserved_even_if_no_file_has_it(predictions, dataset, tmp_path):
    lls48.write_dataset(dataset, tmp_path / "plain", images=False)
    with pytest.raises(InputError, match=r"frames\.parquet"):
        predictions.write(tmp_path / "plain/frames.parquet")
    predictions.write(tmp_path / "plain/scores.parquet")


def test_predictions_of_a_training_run_are_preserved(predictions, tmp_path):
    predictions.write(tmp_path / "predictions.parquet")
    (tmp_path / "run.json").write_text("{}")
    assert_preserved(predictions.write, tmp_path / "predictions.parquet")


@pytest.mark.parametrize("suffix", [".png", ".pdf", ".svg"])
def test_users_plot_is_preserved_even_if_it_resembles_ours(writers, tmp_path, suffix):
    path = tmp_path / f"plot{suffix}"
    figure = Figure((1, 1))
    figure.suptitle("Long tail: 12 of 12 triplets occur")
    figure.savefig(path, dpi=110)
    assert_preserved(writers["figure"], path)


@pytest.mark.parametrize("suffix", [".csv", ".md", ".tex"])
def test_compare_overwrites_only_an_unedited_table(cli, dataset, predictions, tmp_path, suffix):
    input_paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    output_path = tmp_path / f"table{suffix}"
    for path in input_paths:
        predictions.write(path)
    command = ["compare", *input_paths, "--data", dataset.root, "--resamples", 100, "--out"]
    cli(*command, output_path)
    cli(*command, output_path)
    output_path.write_text(output_path.read_text("utf-8") + "A user's conclusion\n", "utf-8")
    expected_hashes = hash_directory(tmp_path)
    for path in (output_path, input_paths[0]):
        assert str(path) in cli(*command, path, ok=False).error
    assert hash_directory(tmp_path) == expected_hashes


@pytest.mark.parametrize(
    "command",
    [
        "evaluate missing.csv --report notes.html",
        "compare missing.csv missing.csv --out notes.md",
        "info --plot notes.png",
    ],
)
def test_output_is_checked_before_the_inputs_are_read(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    arguments = command.split()
    output_name = arguments[-1]
    (tmp_path / output_name).write_text("A user's notes")
    assert output_name in cli(*arguments, ok=False).error
