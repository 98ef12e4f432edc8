"""Frame preparation and scoring, each beside its peer.

Usage: python -m benchmarks.speed.scoring [prepare] [evaluate] [ap] [phases]
"""

import json
import statistics
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import ivtmetrics as original_ivtmetrics
import numpy as np
from sklearn import metrics

import lls48
from benchmarks.support.external_data import get_external_directory, write_replica
from benchmarks.support.timing import (
    LLS48_COMMAND,
    measure_median_seconds,
    measure_process,
    print_speedup,
)
from lls48 import ivtmetrics
from lls48.evaluation.evaluator import Evaluator
from lls48.evaluation.prediction_readers import read_predictions

OPENCV_SCRIPT = """
import sys, pathlib, cv2, numpy as np
paths = sorted(pathlib.Path(sys.argv[1]).rglob("*.png"))
frames = np.lib.format.open_memmap(sys.argv[2], "w+", np.uint8, (len(paths), 224, 224, 3))
for row, path in enumerate(paths):
    frames[row] = cv2.cvtColor(cv2.resize(cv2.imread(path), (224, 224)), cv2.COLOR_BGR2RGB)
frames.flush()
"""
SKLEARN_METRICS = (
    metrics.precision_score,
    metrics.recall_score,
    metrics.jaccard_score,
    metrics.f1_score,
)


def time_prepare(directory: Path) -> None:
    replica = write_replica(directory / "replica", "--clips", 192, "--images", "--seed", 11)
    root = replica / "LLS48"
    baseline = measure_process(sys.executable, "-c", OPENCV_SCRIPT, root, directory / "frames.npy")
    command = [*LLS48_COMMAND, "prepare", "--data", root]
    measurement = measure_process(*command, cache_directory=directory / "cache")
    suffix = f", peak {measurement.peak_megabytes:.0f} MB"
    task = "prepare, 960 PNGs"
    print_speedup(task, "an OpenCV loop", baseline.seconds, measurement.seconds, suffix)


def time_evaluate(directory: Path) -> None:
    replica = write_replica(directory / "replica", "--seed", 11)
    predictions_path = replica / "authors-spatial.csv"
    oracle_path = get_external_directory() / "tools/oracle.py"
    maps_path = get_external_directory() / "data/lls48/maps.txt"
    baseline = measure_process(sys.executable, oracle_path, predictions_path, maps_path)
    command = [*LLS48_COMMAND, "evaluate", predictions_path, "--data", replica / "LLS48", "--json"]
    measurements = [measure_process(*command) for _ in range(5)]
    actual = json.loads(measurements[0].output)["metrics"]
    expected = json.loads(baseline.output)
    max_error = max(abs(actual[name]["mean"] - expected[name]["mean"]) for name in expected)
    suffix = f", peak {measurements[0].peak_megabytes:.0f} MB, largest difference {max_error:.0e}"
    seconds = statistics.median(measurement.seconds for measurement in measurements)
    task = "evaluate, whole process"
    print_speedup(task, "the ivtmetrics script", baseline.seconds, seconds, suffix)


def time_average_precision(_: Path) -> None:
    """From the first `update` to the sixth AP, on long-tailed labels."""
    rng = np.random.default_rng(11)
    class_frequencies = rng.permutation(0.4 / np.arange(1, 101) ** 1.1)
    labels = (rng.random((45, 2000, 100)) < class_frequencies).astype(int)
    scores = 1 / (1 + np.exp(-rng.normal(4 * labels - 4, 1.5)))

    def compute_aps(module) -> None:
        metric = module.Recognition(100)
        for y_true, y_score in zip(labels, scores, strict=True):
            metric.update(y_true, y_score)
            metric.video_end()
        for component in ("i", "v", "t", "iv", "it", "ivt"):
            metric.compute_video_AP(component)

    baseline_seconds = measure_median_seconds(partial(compute_aps, original_ivtmetrics), 1)
    seconds = measure_median_seconds(partial(compute_aps, ivtmetrics))
    print_speedup("six APs, 45 videos of 2,000 frames", "ivtmetrics", baseline_seconds, seconds)


def time_phase_metrics(_: Path) -> None:
    directory = get_external_directory() / "data/cholec80/relaxed-real"
    dataset = lls48.open_dataset(directory / "gt-phase")
    predictions = read_predictions(directory / "phase", dataset)
    y_true = dataset.labels("phase")

    def score_with_sklearn() -> None:
        for rows in dataset.get_group_slices("video"):
            metrics.accuracy_score(y_true[rows], predictions.phase[rows])
            for metric in SKLEARN_METRICS:
                metric(y_true[rows], predictions.phase[rows], labels=np.arange(7), average=None)

    baseline_seconds = measure_median_seconds(score_with_sklearn)
    for task, score in [
        ("Every phase metric, 40 videos", Evaluator),
        ("The same, with the result's checksum, classes and timelines", lls48.evaluate),
    ]:
        seconds = measure_median_seconds(
            partial(score, predictions, dataset, relaxed=["legacy", "corrected"])
        )
        print_speedup(task, "five scikit-learn calls a video", baseline_seconds, seconds)


BENCHMARKS = {
    "prepare": time_prepare,
    "evaluate": time_evaluate,
    "ap": time_average_precision,
    "phases": time_phase_metrics,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Both peers warn about every absent class.
    for benchmark_name in sys.argv[1:] or BENCHMARKS:
        with tempfile.TemporaryDirectory() as name:
            BENCHMARKS[benchmark_name](Path(name))
