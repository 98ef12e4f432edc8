"""The demo and the documented Python examples, each in a new process."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

PYTHON_GUIDE = Path(__file__).parents[2] / "docs/guides/python.md"

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def single_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def test_demo_ranks_the_trained_model_first_and_prints_nothing_at_exit(tmp_path):
    output_directory = tmp_path / "demo"
    command = [sys.executable, "-m", "lls48", "demo", output_directory]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    pattern = r"histogram ([\d.]+), prior ([\d.]+), joint ([\d.]+\d)"
    histogram_ap, prior_ap, joint_ap = map(float, re.search(pattern, process.stdout).groups())
    assert joint_ap > histogram_ap > 3 * prior_ap > 0
    assert "synthetic" in process.stdout
    assert process.stderr.rstrip().endswith(str(output_directory))


def test_python_guide_examples_write_their_outputs(synthetic_directory, tmp_path, monkeypatch):
    monkeypatch.setenv("LLS48_DATA", str(synthetic_directory))
    examples = re.findall(r"```python\n(.*?)```", PYTHON_GUIDE.read_text(), re.DOTALL)
    subprocess.run([sys.executable, "-c", "\n".join(examples)], cwd=tmp_path, check=True)
    for name in ("clip.png", "predictions.parquet", "report.html"):
        assert (tmp_path / name).is_file()
