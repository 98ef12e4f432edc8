"""Read a submitted file within the board's limits, and score it on a track."""

from dataclasses import replace
from pathlib import Path
from typing import override

import numpy as np

from lls48.data.dataset import Dataset
from lls48.errors import InputError
from lls48.evaluation.alignment import find_frame_indices
from lls48.evaluation.evaluator import Evaluator
from lls48.evaluation.prediction_readers import read_predictions
from lls48.evaluation.predictions import Predictions
from lls48.evaluation.results import add_confidence_intervals, build_result, create_bootstraps
from lls48.metrics.aggregation import nan_to_none
from lls48.metrics.registry import get_main_metric
from lls48.schema import LevelName, Result
from lls48.tables.limits import TableLimits
from lls48.utils.text import format_count, format_truncated_list
from lls48_leaderboard.board import Board, Track
from lls48_leaderboard.schema import BootstrapScores

RESAMPLE_COUNT = 2000
STORED_SCORE_DECIMALS = 6
MAX_RUN_COUNT = 10
MAX_EXTRA_ROW_COUNT = 1000
MAX_CELL_COUNT = 50_000_000


class _FileNameFormattedPath(Path):
    """A path that an f-string formats as its file name. `str` and all I/O use the full path."""

    @override
    def __format__(self, format_spec: str) -> str:
        return format(self.name, format_spec)


def read_submission(board: Board, dataset: Dataset, path: Path) -> Predictions:
    """Read a prediction file. Errors name it without its directory, which may be temporary.

    Raises:
        InputError: If the file is malformed, or exceeds the limits on its size, rows or cells.
    """
    max_row_count = MAX_RUN_COUNT * len(dataset) + MAX_EXTRA_ROW_COUNT
    limits = TableLimits(board.config.max_bytes, MAX_CELL_COUNT, max_row_count)
    if path.is_dir():
        return read_predictions(path, dataset, limits)
    predictions = read_predictions(_FileNameFormattedPath(path), dataset, limits)
    return replace(predictions, source=path.name)


def score_predictions(
    board: Board, track: Track, predictions: Predictions
) -> tuple[Result, dict[LevelName, BootstrapScores]]:
    """Evaluate `predictions` on the labels of `track`.

    Returns:
        The result with confidence intervals, and each level's main score on the resamples.

    Raises:
        InputError: If the predictions do not match the track's frames or classes.
    """
    is_sealed = board.config.is_sealed
    split = track.record.split
    if is_sealed:
        # Checking a file's copy of the labels would tell the submitter whether it is correct.
        predictions = replace(predictions, label_copy=None)
        _check_all_test_frames_present(predictions, track.dataset, split)
    # A rejection costs no quota, so on a sealed board it would allow free queries of the labels.
    evaluator = Evaluator(
        predictions, track.dataset, split, should_reject_misnumbering=not is_sealed
    )
    result = build_result(evaluator)
    bootstrap_by_level = {}
    for bootstrap in create_bootstraps(evaluator, RESAMPLE_COUNT):
        scores_by_metric = bootstrap.compute_scores(evaluator)
        result = add_confidence_intervals(result, bootstrap, scores_by_metric)
        main_scores = scores_by_metric[get_main_metric(bootstrap.level, result.metrics)]
        resampled_scores = main_scores[1:]  # Index 0 is the score of the whole test set.
        bootstrap_by_level[bootstrap.level] = BootstrapScores(
            standard_error_scale=nan_to_none(bootstrap.standard_error_scale),
            degrees_of_freedom=bootstrap.degrees_of_freedom,
            scores=tuple(map(nan_to_none, resampled_scores.round(STORED_SCORE_DECIMALS))),
        )
    return result, bootstrap_by_level


def _check_all_test_frames_present(predictions: Predictions, dataset: Dataset, split: str) -> None:
    """Require every test frame in each run, because the score of a subset reveals too much.

    Unlabeled frames are required too, because which frames have labels is secret.
    """
    frame_indices = find_frame_indices(predictions, dataset)
    run_names = np.broadcast_to(np.array(predictions.runs or [""]), frame_indices.shape)
    for run_name in dict.fromkeys(predictions.runs or [""]):
        is_missing = dataset.get_test_fold_indices(split) >= 0
        is_missing[frame_indices[run_names == run_name]] = False
        if missing_ids := [dataset.frame_ids[index] for index in np.flatnonzero(is_missing)]:
            raise InputError(
                f"{predictions.source} has no row for {format_count(len(missing_ids), 'frame')}: "
                f"{format_truncated_list(missing_ids)}. A sealed board requires every frame of "
                "the template."
            )
