"""Count the correct predictions that the class order check rejects, and the errors that it finds.

The optional argument is the seed.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

import lls48
from benchmarks.support.external_data import get_external_directory
from lls48.datasets import synthetic
from lls48.evaluation.alignment import find_frame_indices
from lls48.evaluation.class_order import find_misnumbering
from lls48.evaluation.prediction_readers import read_predictions
from lls48.schema import LevelName

Array = NDArray[Any]
rng = np.random.default_rng(int(sys.argv[1]) if sys.argv[1:] else 0)
trial_counts: Counter[str] = Counter()
refusal_counts: Counter[str] = Counter()
note_counts: Counter[str] = Counter()


def record_outcome(name: str, dataset: lls48.Dataset, level: LevelName, values: Array) -> None:
    rows = np.flatnonzero(dataset.labelled(level))
    trial_counts[name] += 1
    if misnumbering := find_misnumbering(dataset, level, values, rows, rows):
        (refusal_counts if misnumbering.is_conclusive else note_counts)[name] += 1


def sample_subsets(
    dataset: lls48.Dataset, sizes: list[int], repeats: int
) -> Iterator[tuple[lls48.Dataset, Array]]:
    """Yield the whole dataset, then random sets of its cases, each with its row mask."""
    yield dataset, np.ones(len(dataset), bool)
    cases = np.array(dataset.get_column("case"))
    for size in sizes * repeats:
        mask = np.isin(cases, rng.choice(dataset.cases, size, replace=False))
        yield dataset.where(mask), mask


def simulate_single_label(dataset: lls48.Dataset, level: LevelName) -> dict[str, Array]:
    truth, class_count = dataset.labels(level).clip(0), len(dataset.vocabulary.names(level))
    videos = [truth[rows] for rows in dataset.get_group_slices("video")]
    # An error that lasted for a whole file would be a misnumbering.
    block_length = min(rng.choice([1, 5, 30, 300]), max(5, min(map(len, videos)) // 4))
    blocks = np.arange(len(truth)) // block_length
    random_classes = rng.integers(class_count, size=blocks[-1] + 1)[blocks]
    is_error = (rng.random(blocks[-1] + 1) < rng.uniform(0.3, 0.95))[blocks]
    lag_share = rng.uniform(-0.4, 0.4)
    merged = np.where(
        rng.random(class_count) < 0.5, np.bincount(truth).argmax(), range(class_count)
    )

    def resample(template: Array, length: int) -> Array:
        return template[np.arange(length) * len(template) // length]

    def delay(labels: Array) -> Array:
        indices = np.arange(len(labels)) - int(lag_share * len(labels))
        return labels[indices.clip(0, len(labels) - 1)]

    template = videos[rng.integers(len(videos))]
    neighbours = (truth + rng.choice([-1, 1], blocks[-1] + 1)[blocks]).clip(0, class_count - 1)
    return {
        "random": random_classes,
        "noisy": np.where(is_error, random_classes, truth),
        "neighbouring class": np.where(is_error, neighbours, truth),
        "classes merged": merged[truth],
        "early or late": np.concatenate([delay(labels) for labels in videos]),
        "another video's labels": np.concatenate([resample(template, len(v)) for v in videos]),
        "equal durations": np.concatenate(
            [resample(np.arange(class_count), len(labels)) for labels in videos]
        ),
    }


def simulate_triplets(dataset: lls48.Dataset, real_scores: Array) -> dict[str, Array]:
    truth = dataset.labels().clip(0)
    blocks = np.arange(len(truth)) // rng.choice([1, 5, 30])
    noise = rng.normal(size=(blocks[-1] + 1, truth.shape[1]))[blocks]
    instruments = np.array(dataset.actions.get_component_indices("i"))
    same_instrument = instruments[:, None] == instruments
    return {
        "random": noise,
        "random flags": (noise > rng.uniform(0, 2.5)).astype(float),
        "noisy": rng.uniform(0, 2) * truth + noise,
        "real with noise": real_scores + rng.uniform(0.05, 0.5) * noise,
        "early or late": np.roll(real_scores, rng.integers(-100, 100), axis=0),
        "instrument only": (truth @ same_instrument > 0) + 0.1 * noise,
    }


def swap_classes(class_count: int, first: int, second: int) -> Array:
    order = np.arange(class_count)
    order[[first, second]] = second, first
    return order


def measure_phases(name: str, dataset: lls48.Dataset, phases: Array) -> None:
    for subset, mask in sample_subsets(dataset, [1, 2, 3, 5, 10], repeats=20):
        record_outcome("honest: real phases", subset, "phase", phases[mask])
        for kind, values in simulate_single_label(subset, "phase").items():
            record_outcome(f"honest: phases, {kind}", subset, "phase", values)
        size = f"{len(subset.cases):2} videos"
        record_outcome(
            f"wrong: 4 and 6 exchanged, {size}",
            subset,
            "phase",
            swap_classes(7, 4, 6)[phases[mask]],
        )
        # With the last phase present, numbers from 1 are out of range and need no statistics.
        is_kept = (subset.labels("phase") < 6) & (phases[mask] < 6)
        from_one = phases[mask][is_kept] + 1
        record_outcome(f"wrong: phases from 1, {size}", subset.where(is_kept), "phase", from_one)
    for first in range(7):
        for second in range(first):
            exchanged = swap_classes(7, first, second)[phases]
            record_outcome(f"wrong: any two phases exchanged, {name}", dataset, "phase", exchanged)


def measure_triplets(dataset: lls48.Dataset, scores: Array) -> None:
    for subset, mask in sample_subsets(dataset, [1, 2, 3, 5], repeats=15):
        record_outcome("honest: real triplets", subset, "triplet", scores[mask])
        for kind, values in simulate_triplets(subset, scores[mask]).items():
            record_outcome(f"honest: triplets, {kind}", subset, "triplet", values)
        for kind, values in simulate_single_label(subset, "phase").items():
            record_outcome(f"honest: phases, {kind}", subset, "phase", values)
    for offset in (-1, 1):
        record_outcome(
            "wrong: triplets shifted", dataset, "triplet", np.roll(scores, offset, axis=1)
        )
    record_outcome(
        "wrong: triplets sorted as text",
        dataset,
        "triplet",
        scores[:, sorted(range(100), key=str)],
    )
    for _ in range(10):
        record_outcome(
            "wrong: triplets shuffled", dataset, "triplet", scores[:, rng.permutation(100)]
        )
    frequent = np.argsort(-dataset.labels().sum(axis=0))[:10]
    for index, first in enumerate(frequent):
        for second in frequent[:index]:
            exchanged = scores[:, swap_classes(100, first, second)]
            record_outcome(
                "wrong: two of the ten commonest triplets exchanged",
                dataset,
                "triplet",
                exchanged,
            )


def measure_clips(dataset: lls48.Dataset) -> None:
    """A few short clips give chance the most room."""
    for subset, _ in sample_subsets(dataset, [1, 2, 4, 8, 12], repeats=15):
        for kind, values in simulate_triplets(subset, subset.labels().astype(float)).items():
            record_outcome(f"honest: clips, {kind}", subset, "triplet", values)
        for level in ("step", "task"):
            for kind, values in simulate_single_label(subset, level).items():
                record_outcome(f"honest: clips, {kind}", subset, level, values)


def main() -> None:
    data = get_external_directory() / "data"
    cholec80 = lls48.open_dataset(data / "cholec80/relaxed-real/gt-phase")
    for name in ("relaxed-real/phase", "surgeonassist/pred.txt.gz"):
        predictions = read_predictions(data / "cholec80" / name, cholec80)
        is_predicted = np.zeros(len(cholec80), bool)
        is_predicted[find_frame_indices(predictions, cholec80)] = True
        measure_phases(name, cholec80.where(is_predicted), predictions.levels["phase"])
    sample = lls48.open_dataset(data / "cholect50-sample")
    predictions = read_predictions(data / "predictions/swin-t-sample.parquet", sample)
    measure_triplets(
        sample, predictions.levels["triplet"][find_frame_indices(predictions, sample).argsort()]
    )
    for clip_count in (3, 12):
        with TemporaryDirectory() as directory:
            synthetic.generate_dataset(Path(directory), case_count=15, clips_per_case=clip_count)
            measure_clips(lls48.open_dataset(directory))
    for counts in (trial_counts, refusal_counts, note_counts):
        counts["honest, in total"] = sum(n for name, n in counts.items() if "honest:" in name)
    for name, count in sorted(trial_counts.items()):
        print(f"{name}: {refusal_counts[name]} refused and {note_counts[name]} noted, of {count}")


if __name__ == "__main__":
    main()
