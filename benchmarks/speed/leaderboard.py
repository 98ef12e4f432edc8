"""How `build` grows with a board's entries."""

import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import lls48
from benchmarks.support.external_data import write_replica
from benchmarks.support.timing import LLS48_COMMAND, measure_process
from lls48.evaluation.prediction_readers import read_predictions
from lls48_leaderboard.board import Board, TrackSpec, write_record
from lls48_leaderboard.schema import BoardConfig, SubmissionMetadata
from lls48_leaderboard.submissions import submit_predictions


def time_command(*arguments: object) -> float:
    return statistics.median(measure_process(*LLS48_COMMAND, *arguments).seconds for _ in range(3))


def main(directory: Path) -> None:
    replica = write_replica(directory / "replica")
    dataset = lls48.open_dataset(replica / "LLS48")
    predictions = read_predictions(next(replica.rglob("authors-spatial.csv")), dataset)
    paths = [directory / "first.parquet", directory / "second.parquet"]
    for seed, path in enumerate(paths):
        noise = np.random.default_rng(seed).uniform(0.5, 1, predictions.triplet.shape)
        replace(predictions, triplet=predictions.triplet * noise).write(path)

    board = Board.create(directory / "board", BoardConfig())
    track = board.add_track(TrackSpec.from_dataset(dataset))
    entries = [
        submit_predictions(board, track, path, SubmissionMetadata(name=path.stem))[0]
        for path in paths
    ]
    seconds_by_count = {}
    for entry_count in (20, 200):
        for index in range(
            2, entry_count
        ):  # `build` reads entries only, so copies cost it as much.
            copy = entries[index % 2].model_copy(update={"sha256": f"{index:012x}".ljust(64, "0")})
            write_record(track.get_entry_path(copy.sha256), copy, None)
        seconds_by_count[entry_count] = time_command(
            "leaderboard", "build", board.directory, "--out", directory / f"site-{entry_count}"
        )
    print(
        f"build, 200 entries: {seconds_by_count[200] / seconds_by_count[20]:.1f}x the time of 20 "
        f"({seconds_by_count[200]:.2f} s against {seconds_by_count[20]:.2f} s)"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory_name:
        main(Path(directory_name))
