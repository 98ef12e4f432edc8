"""Build the board that `lls48 demo` shows."""

from collections.abc import Mapping
from pathlib import Path

from lls48.data.dataset import Dataset
from lls48_leaderboard.board import CONFIG_FILE, Board, TrackSpec
from lls48_leaderboard.schema import BoardConfig, SubmissionMetadata
from lls48_leaderboard.site import build_site
from lls48_leaderboard.submissions import submit_predictions


def build_demo_board(
    output_directory: Path, dataset: Dataset, paths_by_method: Mapping[str, Path]
) -> Path:
    """Submit prediction files to `output_directory/board`, and build `output_directory/site`.

    Returns:
        The path of the site's index page.
    """
    board_directory = output_directory / "board"
    if (board_directory / CONFIG_FILE).exists():
        board = Board(board_directory)
    else:
        board = Board.create(board_directory, BoardConfig(title="Demo on synthetic data"))
    track = board.add_track(TrackSpec.from_dataset(dataset))
    for method_name, path in paths_by_method.items():
        metadata = SubmissionMetadata(name=method_name, is_ensemble=False, extra_data="none")
        submit_predictions(board, track, path, metadata)
    return build_site(board, output_directory / "site")
