"""The package as a new user gets it: no checkout on the path, and no PyTorch."""

import json
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

PROJECT_DIRECTORY = Path(__file__).parents[2]


@pytest.mark.slow
def test_wheel_runs_the_demo_in_a_clean_environment(tmp_path):
    def run_command(*command):
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert process.returncode == 0, process.stderr
        return process.stdout

    run_command(sys.executable, "-m", "build", "--outdir", "dist", PROJECT_DIRECTORY)
    venv.create(tmp_path / "env", with_pip=True)
    bin_directory = tmp_path / "env" / Path(sys.executable).parent.name
    run_command(
        bin_directory / "pip",
        "install",
        "--quiet",
        "--no-compile",
        *tmp_path.glob("dist/*.whl"),
    )
    assert "torch" not in run_command(bin_directory / "pip", "freeze")

    assert "synthetic" in run_command(bin_directory / "lls48", "demo", "demo")
    assert "AP_IVT" in (tmp_path / "demo/report.html").read_text()
    arguments = ["evaluate", "demo/predictions.parquet", "--data", "demo/data", "--json"]
    assert (
        json.loads(run_command(bin_directory / "lls48", *arguments))["metrics"]["ap_ivt"]["mean"]
        > 0.8
    )
    shutil.rmtree(tmp_path / "env")
