"""Commands that only print import no more than they need."""

import subprocess
import sys

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.version_info < (3, 15), reason="needs lazy imports"),
]


def list_imported_packages(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "lls48", *map(str, arguments)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}


@pytest.mark.parametrize("arguments", [["methods"], ["reproduce", "I", "--dry-run"]])
def test_listing_does_not_import_pytorch(arguments):
    packages = list_imported_packages(*arguments)
    assert "lls48_baselines" in packages
    assert "torch" not in packages


def test_train_dry_run_does_not_import_the_engine(synthetic_directory):
    packages = list_imported_packages("train", "joint", "--dry-run", "--data", synthetic_directory)
    assert packages.isdisjoint({"accelerate", "tensorboard", "matplotlib", "cv2"})
