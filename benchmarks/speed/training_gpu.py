"""Check and time training on a CUDA GPU, and write one report. Nothing is downloaded.

Usage: python -m benchmarks.speed.training_gpu [PART...] [--report FILE] [--work-directory DIR]

Each part is a function below. A failed part is reported, and the others still run.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path

import torch

import lls48
from benchmarks.speed.gpu_fold import FoldBenchmark
from lls48.utils.files import write_text
from lls48.utils.parallel import get_cpu_count

PROJECT_DIRECTORY = Path(__file__).parents[2]
GPU_BYTES_PER_TEST_WORKER = 16 * 2**30
TRIPLET_METHODS = "joint probe finetune curconmix-plus rdv rit selfd terl tod mt4mtl-kd"
WORKFLOW_METHODS = "tecno trans-svnet nete gru tcn"


def describe_machine() -> Iterator[str]:
    properties = torch.cuda.get_device_properties(0)
    libraries = ", ".join(f"{name} {version(name)}" for name in ("torch", "timm", "accelerate"))
    memory_gib = properties.total_memory / 2**30
    yield f"- {properties.name}, {memory_gib:.0f} GiB, {get_cpu_count()} CPU cores"
    yield f"- lls48 {lls48.__version__}, Python {platform.python_version()}, {libraries}"


def run_tests(selection: str) -> Iterator[str]:
    """Run the tests with the `gpu` marker whose names match the pytest expression `selection`."""
    memory_bytes = torch.cuda.get_device_properties(0).total_memory
    worker_count = max(1, min(memory_bytes // GPU_BYTES_PER_TEST_WORKER, get_cpu_count() // 2))
    command = [sys.executable, "-m", "pytest", "tests/baselines", "-m", "gpu", "-k", selection]
    command += ["-n", str(worker_count), "--quiet", "--tb=short", "--disable-warnings"]
    finished = subprocess.run(command, cwd=PROJECT_DIRECTORY, stdout=subprocess.PIPE, text=True)
    yield f"```text\n{finished.stdout}```"
    finished.check_returncode()


def time_methods(methods: str, directory: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "benchmarks.speed.gpu_methods", directory, *methods.split()]
    finished = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    yield finished.stdout
    finished.check_returncode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help="Default: all.")
    parser.add_argument("--report", type=Path, default=Path("gpu-report.md"))
    parser.add_argument("--work-directory", type=Path, help="For 30 GB of temporary files.")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA GPU.")

    with tempfile.TemporaryDirectory(dir=arguments.work_directory) as name:
        directory = Path(name)
        os.environ["LLS48_CACHE"] = str(directory / "cache")
        fold = FoldBenchmark(directory)
        parts = {
            "test-engine": partial(run_tests, "not paper_preset"),
            "test-bf16": partial(run_tests, "paper_preset and bf16"),
            "test-fp16": partial(run_tests, "paper_preset and fp16"),
            "fold": fold.time_ours,
            "peers": fold.time_peers,
            "triplet-methods": partial(time_methods, TRIPLET_METHODS, directory),
            "workflow-methods": partial(time_methods, WORKFLOW_METHODS, directory),
        }
        if unknown_parts := set(arguments.parts) - set(parts):
            parser.error(f"PART is one of {', '.join(parts)}, not {', '.join(unknown_parts)}")

        lines = ["# lls48 on a GPU", "", *describe_machine()]
        failed_parts = []
        for part in arguments.parts or parts:
            start_time = time.perf_counter()
            lines += ["", f"## {part}", ""]
            print(f"Running {part}", file=sys.stderr)
            try:
                for line in parts[part]():
                    lines.append(line)
                    write_text(arguments.report, "\n".join(lines) + "\n")
            except Exception as error:
                traceback.print_exc()
                failed_parts.append(part)
                lines.append(f"**Failed** with {type(error).__name__}.")
            lines += ["", f"This part took {time.perf_counter() - start_time:.0f} s."]
            write_text(arguments.report, "\n".join(lines) + "\n")
    print(f"Report: {arguments.report}")
    sys.exit(f"Failed: {', '.join(failed_parts)}" if failed_parts else 0)


if __name__ == "__main__":
    main()
