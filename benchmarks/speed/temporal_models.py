"""How the time and memory of a temporal model's training step grow with a video's length."""

import resource
import sys
import time

import torch

from benchmarks.support.timing import measure_module
from lls48.datasets.parsing.phase_files import CHOLEC80_VOCABULARY
from lls48_baselines.data.output_spec import Target
from lls48_baselines.engine.runtime import configure_process
from lls48_baselines.methods.registry import METHODS

METHOD_NAMES = ("tecno", "trans-svnet", "nete", "gru", "tcn")
FRAME_COUNT = 6_000
NUM_FEATURES = 512


def get_peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def time_step(method_name: str, frame_count: int) -> tuple[float, float]:
    """Return the seconds and the added megabytes of one step of the paper's model."""
    configure_process()
    method = METHODS[method_name]
    # The study's GRU is as wide as its features, which would take minutes on a CPU.
    settings = method.preset("cpu" if method_name == "gru" else "paper", "", {})
    target = Target(CHOLEC80_VOCABULARY, "phase")
    model = method.build_temporal_network(settings, NUM_FEATURES, target)
    model(torch.randn(1, 64, NUM_FEATURES)).sum().backward()
    initial_megabytes = get_peak_megabytes()
    features = torch.randn(1, frame_count, NUM_FEATURES)
    model(features).sum().backward()  # Only a run's first step has page faults.
    start_time = time.perf_counter()
    model(features).sum().backward()
    return time.perf_counter() - start_time, get_peak_megabytes() - initial_megabytes


def time_step_in_subprocess(method_name: str, frame_count: int) -> tuple[float, ...]:
    return tuple(map(float, measure_module(__spec__.name, method_name, frame_count).output.split()))


def main() -> None:
    for name in METHOD_NAMES:
        short_seconds, short_megabytes = time_step_in_subprocess(name, FRAME_COUNT)
        seconds, megabytes = time_step_in_subprocess(name, 10 * FRAME_COUNT)
        print(
            f"{name}, a step on ten times the frames: {seconds / short_seconds:.1f}x the time "
            f"({seconds:.1f} s), {megabytes / short_megabytes:.1f}x the memory "
            f"({megabytes:.0f} MB)",
            flush=True,
        )


if __name__ == "__main__":
    if sys.argv[1:]:
        print(*time_step(sys.argv[1], int(sys.argv[2])))
    else:
        main()
