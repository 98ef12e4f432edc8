"""Every command, the Python API and both web apps, at three sizes, with peak memory."""

import argparse
import os
import secrets
import shlex
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import chdir
from itertools import chain
from pathlib import Path

from benchmarks.speed import scaling_web
from benchmarks.support.timing import LLS48_COMMAND, Measurement, measure_module, measure_process

CLIP_COUNTS = {"small": 96, "full": 1_912, "tenfold": 19_120}
BASELINE_NAME = "Baseline: pandas reads the label table"
BASELINE_SCRIPT = "import pandas; pandas.read_csv('source/dataframe/LLS48_TRI195.csv')"
ONE_EPOCH = "--set train.epochs=1 --set train.max_steps=none"

# In order, since later ones use what earlier ones made. $LLS48_DATA is what `download` installs.
COMMANDS = {
    "--help": "--help",
    "download": "download --from release --checksums release/SHA256SUMS",
    "verify": "verify",
    "info": "info",
    "prepare": "prepare --size 48",
    "convert": "convert --out plain",
    "template": "template --out template.csv",
    "evaluate": "evaluate first.parquet",
    "evaluate, CSV": "evaluate third.csv",
    "evaluate --intervals --report": "evaluate first.parquet --intervals --report report.html",
    "compare": "compare first.parquet second.parquet",
    "methods": "methods",
    "train joint": f"train joint --preset tiny --set frozen=true {ONE_EPOCH} --out joint",
    "train curconmix-plus": "train curconmix-plus --preset tiny --fold 0 --out plus",
    "predict": "predict joint --out again.parquet",
    "predict --video": "predict joint --video video.mp4 --out video.parquet",
    "explain": "explain joint {frame}",
    "reproduce --dry-run": "reproduce II --dry-run",
    "clips": "clips video.mp4 --out clips",
    "review init": "review init project",
    "review add-user": f"review add-user project {scaling_web.ADMINISTRATOR} --role administrator",
    "review set-password": f"review set-password project {scaling_web.ADMINISTRATOR}",
    "review suggest": "review suggest project first.parquet",
    "review backup": "review backup project --out backup.sqlite",
    "review restore": "review restore restored backup.sqlite",
    "leaderboard init": "leaderboard init board --data data",
    "leaderboard submit": "leaderboard submit board first.parquet --name First",
    "leaderboard build": "leaderboard build board --out site",
    "leaderboard package": "leaderboard package board --out package",
    "leaderboard rescore": "leaderboard rescore board --data corrected",
    "leaderboard add-team": "leaderboard add-team board Team",
}
# Each in a process of its own, but timed without its start and what comes before the semicolon.
API_CALLS = {
    "open_dataset": "import lls48.datasets; lls48.open_dataset()",
    "clips()": "data = lls48.open_dataset(); sum(1 for _ in data.clips())",
    "to_pandas": "data = lls48.open_dataset(); data.to_pandas()",
    "FrameDataset, one pass": "data = lls48.open_dataset(); all(lls48.FrameDataset(data, size=48))",
    "ClipDataset, one pass": "data = lls48.open_dataset(); all(lls48.ClipDataset(data, size=48))",
    "evaluate": "data = lls48.open_dataset(); lls48.evaluate('first.parquet', data)",
    "compare": "data = lls48.open_dataset(); "
    "lls48.compare(['first.parquet', 'second.parquet'], data)",
}
TIMING_TEMPLATE = (
    "import lls48, time; {}; t = time.perf_counter(); {}; print(time.perf_counter() - t)"
)


def measure_all(size: str) -> Iterator[tuple[str, Measurement]]:
    yield BASELINE_NAME, measure_process(sys.executable, "-c", BASELINE_SCRIPT)
    frame_id = Path("frame.txt").read_text()
    measurements = {}
    for name, command in COMMANDS.items():
        arguments = shlex.split(command.format(frame=frame_id))
        measurements[name] = measure_process(
            *LLS48_COMMAND, *arguments, stdin_text=scaling_web.PASSWORD
        )
        yield f"`{name}`", measurements[name]
    for name, code in API_CALLS.items():
        measurement = measure_process(
            sys.executable, "-c", TIMING_TEMPLATE.format(*code.split("; "))
        )
        yield (
            f"Python: `{name}`",
            Measurement(float(measurement.output), measurement.peak_megabytes),
        )
    token = measurements["leaderboard add-team"].output.strip()
    measure_module(
        "benchmarks.support.populate_project",
        "project",
        2 * scaling_web.PRESS_COUNT,
    )
    yield from chain(
        scaling_web.time_review_app(Path("project")),
        scaling_web.time_leaderboard(Path("board"), token),
    )
    yield "`review export`", measure_process(*LLS48_COMMAND, "review", "export", "project")
    if size == "small":
        yield "`demo`", measure_process(*LLS48_COMMAND, "demo", "demo")


def print_table(results: dict[str, dict[str, Measurement]]) -> None:
    print("| Work | Small | LLS48's size | Ten times | Growth | Against the baseline |")
    print("|---" * 6 + "|")
    for name, by_size in results.items():
        cells = [
            f"{by_size[size].seconds:.2f} s, {by_size[size].peak_megabytes:,.0f} MB"
            if size in by_size
            else ""
            for size in CLIP_COUNTS
        ]
        for numerator, denominator in [
            (by_size.get("tenfold"), by_size.get("full")),
            (by_size.get("full"), results[BASELINE_NAME].get("full")),
        ]:
            cells.append(
                f"{numerator.seconds / denominator.seconds:.1f}×"
                if numerator and denominator
                else ""
            )
        print("|", " | ".join([name, *cells]), "|")


def main(work_directory: Path, sizes: list[str], seed: int) -> None:
    results: dict[str, dict[str, Measurement]] = defaultdict(dict)
    for size in sizes:
        directory = work_directory.resolve() / size
        measure_module(
            "benchmarks.support.generate_inputs",
            directory,
            CLIP_COUNTS[size],
            seed,
        )
        os.environ.update(LLS48_DATA=str(directory / "data"), LLS48_CACHE=str(directory / "cache"))
        with chdir(directory):
            for name, measurement in measure_all(size):
                results[name][size] = measurement
                usage = f"{measurement.seconds:.2f} s, {measurement.peak_megabytes:.0f} MB"
                print(f"{size}: {name} {usage}", file=sys.stderr)
    print_table(results)
    print(f"Seed {seed}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", action="append", choices=CLIP_COUNTS, help="default: all three")
    parser.add_argument("--keep", type=Path, help="a new directory for the inputs and outputs")
    parser.add_argument("--seed", type=int, default=secrets.randbits(16), help="default: a new one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory_name:
        main(options.keep or Path(directory_name), options.size or list(CLIP_COUNTS), options.seed)
