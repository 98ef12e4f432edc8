"""Time functions and processes, and print speedups."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

LLS48_COMMAND = (sys.executable, "-m", "lls48")


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_megabytes: float
    output: str = ""


def measure_process(
    *command: object, cache_directory: Path | None = None, stdin_text: str = ""
) -> Measurement:
    """Run a command to its end. Peak memory is as Linux reports it, mapped files included."""
    environment = os.environ | ({"LLS48_CACHE": str(cache_directory)} if cache_directory else {})
    with tempfile.TemporaryFile("w+") as output_file:
        start_time = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.PIPE, stdout=output_file, env=environment
        )
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(stdin_text.encode())
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start_time
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        output_file.seek(0)
        return Measurement(seconds, usage.ru_maxrss / 1024, output_file.read())


def measure_module(module_name: str, *arguments: object) -> Measurement:
    """Run `python -m module_name`, from whichever working directory is current."""
    python_path = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
    variable = f"PYTHONPATH={os.pathsep.join(python_path)}"
    return measure_process("env", variable, sys.executable, "-m", module_name, *arguments)


def measure_median_seconds(function: Callable[[], object], repeat_count: int = 5) -> float:
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    return statistics.median(durations)


def print_speedup(
    task: str, baseline_name: str, baseline_seconds: float, seconds: float, suffix: str = ""
) -> None:
    speedup = baseline_seconds / seconds
    times = f"{seconds:.3g} s against {baseline_seconds:.3g} s"
    print(f"{task}: {speedup:.1f}x {baseline_name} ({times}){suffix}", flush=True)
