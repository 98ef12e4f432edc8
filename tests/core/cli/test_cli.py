"""Start-up, error reporting and output of the command line."""

import gc
import subprocess
import sys

import pytest

from lls48.cli.commands import COMMAND_NAMES
from lls48.cli.output import print_table

HEAVY_MODULES = {"cv2", "matplotlib", "numpy", "pandas", "pyarrow", "pydantic", "requests", "torch"}


@pytest.mark.skipif(sys.version_info < (3, 15), reason="Lazy imports require Python 3.15")
def test_help_imports_no_heavy_module():
    command = [sys.executable, "-X", "importtime", "-m", "lls48", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    imported_modules = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert "typer" in imported_modules
    assert not imported_modules & HEAVY_MODULES
    assert all(f"  {name}  " in process.stdout for name in COMMAND_NAMES)


def test_unknown_command_suggests_a_similar_one(cli):
    assert "'evaluate'" in cli("evalute", ok=False).error


def test_main_leaves_the_garbage_collector_unchanged(cli):
    thresholds = gc.get_threshold()
    cli("--version")
    assert gc.get_threshold() == thresholds


def test_missing_file_is_reported_on_one_line(cli, dataset):
    error = cli("evaluate", "missing.csv", "--data", dataset.root, ok=False).error
    assert error == "Error: No such file or directory: missing.csv"


def test_error_is_followed_by_its_hint(cli, dataset_copy):
    image_path = min(dataset_copy.rglob("*.png"))
    image_path.write_bytes(b"")
    error = cli("prepare", "--data", dataset_copy, "--size", 8, ok=False).error
    assert error.index(str(image_path)) < error.index("lls48 verify")


def test_print_table_does_not_interpret_markup(capsys):
    print_table(["Name", "Count"], [["[/bold]:smile:", "1"]])
    assert "[/bold]:smile:" in capsys.readouterr().out


@pytest.mark.slow
def test_info_prints_and_plots_class_names_that_look_like_markup(cli, dataset_copy, tmp_path):
    rows = "".join(f"step,{index},[/bold]$\\x{index}$\n" for index in range(5))
    (dataset_copy / "names.csv").write_text(f"level,number,name\n{rows}")
    figure_path = tmp_path / "overview.svg"
    assert "[/bold]$\\x" in cli("info", "--data", dataset_copy, "--plot", figure_path).out
    svg = figure_path.read_text()
    assert all(title in svg for title in ("Long tail", "each step and task", "each video"))


@pytest.mark.slow
def test_info_replaces_any_file_at_its_path_in_the_cache(cli, dataset, tmp_path):
    figure_path = tmp_path / "cache/plots" / f"{dataset.root.name}.png"
    figure_path.parent.mkdir(parents=True)
    figure_path.write_bytes(b"a figure without the creator tag")
    cli("info", "--data", dataset.root)
    assert figure_path.read_bytes().startswith(b"\x89PNG")
