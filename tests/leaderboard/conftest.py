import numpy as np
import pytest

from lls48 import Predictions
from lls48_leaderboard.board import Board, TrackSpec
from lls48_leaderboard.schema import BoardConfig, SubmissionMetadata
from lls48_leaderboard.submissions import submit_to_board


@pytest.fixture
def write_predictions(dataset, tmp_path):
    """Write triplet scores whose logits are `signal` times the labels plus unit noise."""

    def write(signal, seed=0, folds=range(5)):
        labels = dataset.labels()
        logits = signal * labels + np.random.default_rng(seed).normal(size=labels.shape)
        scores = 1 / (1 + np.exp(-logits))
        keep_mask = np.isin(dataset.get_test_fold_indices(), folds)
        path = tmp_path / f"{signal}-{seed}-{len(folds)}.parquet"
        Predictions(np.array(dataset.frame_ids)[keep_mask], scores[keep_mask]).write(path)
        return path

    return write


@pytest.fixture
def create_board(dataset, tmp_path):
    """Create a board with one track, by default for the synthetic dataset."""

    def create(labels=dataset, **config):
        board = Board.create(tmp_path / "board", BoardConfig(**config))
        board.add_track(TrackSpec.from_dataset(labels))
        return board

    return create


@pytest.fixture
def submit():
    """Call `submit_to_board` with only a method name as metadata."""

    def submit_file(board, path, name="Method", **track_selection):
        return submit_to_board(board, path, SubmissionMetadata(name=name), **track_selection)

    return submit_file


@pytest.fixture
def truncated_predictions_path(dataset, tmp_path):
    """Perfect predictions that lack the last frame of each video."""
    rows = np.concatenate(
        [np.arange(video.start, video.stop - 1) for video in dataset.get_group_slices("video")]
    )
    path = tmp_path / "truncated.parquet"
    Predictions(np.array(dataset.frame_ids)[rows], dataset.labels()[rows]).write(path)
    return path
