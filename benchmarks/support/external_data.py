"""Real samples and reference tools, which are not part of the repository."""

import os
import sys
from pathlib import Path

import lls48
from benchmarks.support.timing import measure_process


def get_external_directory() -> Path:
    """Return the directory that has `data/`, `tools/replica.py` and `tools/oracle.py`."""
    if not os.environ.get("LLS48_TEST_DATA"):
        sys.exit("Set LLS48_TEST_DATA to the directory of reference tools and data.")
    return Path(os.environ["LLS48_TEST_DATA"])


def open_cholec_sample() -> lls48.Dataset:
    return lls48.open_dataset(get_external_directory() / "data/cholect50-sample")


def write_replica(output_directory: Path, *options: object) -> Path:
    """Write synthetic files in the layout of LLS48's release, and return their directory."""
    script_path = get_external_directory() / "tools/replica.py"
    measure_process(sys.executable, script_path, output_directory, *options)
    return output_directory
