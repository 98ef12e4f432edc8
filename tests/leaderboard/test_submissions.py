from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import lls48
from lls48.datasets.parsing.conventions import ConventionError
from lls48.errors import ConfigurationError, InputError
from lls48.schema import Provenance
from lls48_leaderboard.board import Board
from lls48_leaderboard.errors import QuotaExceededError
from lls48_leaderboard.schema import BoardConfig, SubmissionMetadata
from lls48_leaderboard.site import Site
from lls48_leaderboard.submissions import submit_predictions


@pytest.fixture
def smaller_dataset_directory(dataset, tmp_path):
    """The synthetic dataset without its first five frames."""
    directory = tmp_path / "smaller"
    lls48.write_dataset(dataset.where(np.arange(len(dataset)) >= 5), directory, images=False)
    return directory


@pytest.fixture
def phase_dataset(tmp_path):
    """Eight videos of Cholec80 phase labels."""
    directory = tmp_path / "cholec80"
    directory.mkdir()
    rng = np.random.default_rng(0)
    for video_number in range(41, 49):
        phases = np.repeat(range(7), rng.integers(20, 60, 7))
        lines = (f"{25 * second}\t{phase}\n" for second, phase in enumerate(phases))
        (directory / f"video{video_number}-phase.txt").write_text("".join(lines))
    return lls48.open_dataset(directory)


@pytest.fixture
def misnumbered_path(phase_dataset, tmp_path):
    """Predictions with 90% accuracy, apart from having phases 4 and 6 swapped."""
    phases = phase_dataset.labels("phase").copy()
    phases[::10] = (phases[::10] + 3) % 7
    swapped_phases = np.array([0, 1, 2, 3, 6, 5, 4])[phases]
    path = tmp_path / "swapped.csv"
    lls48.Predictions(phase_dataset.frame_ids, phase=swapped_phases).write(path)
    return path


def test_repeated_file_returns_its_original_entry(cli, write_predictions, dataset, tmp_path):
    board_directory = tmp_path / "board"
    path = write_predictions(3)
    cli("leaderboard", "init", board_directory, "--data", dataset.root)
    cli("leaderboard", "submit", board_directory, path, "--name", "first")
    command = ["leaderboard", "submit", board_directory, path, "--name", "second", "--json"]
    response = cli(*command).json()
    assert response["new"] is False
    assert response["name"] == "first"
    assert response["places"][0]["score"] == lls48.evaluate(path, dataset).metrics["ap_ivt"].mean
    assert len(list(board_directory.glob("files/*"))) == 1


def test_metadata_defaults_to_the_provenance_of_the_file(create_board, dataset, tmp_path):
    board = create_board()
    provenance = Provenance(causal=True, selection_rule="last\x07 epoch")
    path = tmp_path / "predictions.parquet"
    lls48.Predictions(dataset.frame_ids, dataset.labels(), provenance=provenance).write(path)
    metadata = SubmissionMetadata(name="Method", is_causal=False)
    entry, _ = submit_predictions(board, board.get_track(), path, metadata)
    assert entry.metadata.is_causal is False
    assert entry.metadata.selection_rule == "last epoch"


def test_javascript_link_is_rejected(cli, tmp_path):
    command = ["leaderboard", "submit", tmp_path, "predictions.csv", "--name", "Method"]
    assert "links" in cli(*command, "--link", "javascript:alert(1)", ok=False).error


def test_quota_resets_at_midnight_utc(create_board, write_predictions):
    board = create_board(daily_quota=1)
    metadata = SubmissionMetadata(name="Method", team="Lab")
    midnight = datetime(2027, 1, 2, tzinfo=UTC)

    def upload_at(time, seed):
        path = write_predictions(1, seed)
        track = board.get_track()
        return submit_predictions(board, track, path, metadata, is_upload=True, clock=lambda: time)

    assert upload_at(midnight - timedelta(days=1), seed=0).is_new
    with pytest.raises(QuotaExceededError, match="2027-01-01"):
        upload_at(midnight - timedelta(microseconds=1), seed=1)
    assert upload_at(midnight, seed=1).is_new


def test_track_created_for_a_rejected_file_is_deleted(dataset, submit, tmp_path):
    board = Board.create(tmp_path / "board", BoardConfig())
    path = tmp_path / "invalid.csv"
    path.write_text("frame_id,triplet_0\na,1\n")
    with pytest.raises(InputError, match="triplet_1"):
        submit(board, path, data_directory=dataset.root)
    assert not list(board.directory.glob("tracks/*"))


def test_second_dataset_adds_a_track_that_is_selected_by_name(
    create_board, write_predictions, smaller_dataset_directory, submit, tmp_path
):
    board = create_board()
    first_track = board.get_track()
    path = write_predictions(1)
    pd.read_parquet(path)[5:].to_parquet(tmp_path / "smaller.parquet")
    submit(board, tmp_path / "smaller.parquet", data_directory=smaller_dataset_directory)
    assert len(board.list_tracks()) == 2

    with pytest.raises(ConfigurationError, match=first_track.name) as raised:
        submit(board, path)
    assert "--track" in raised.value.hint
    submit(board, path, track_name=first_track.name[:-1].upper())
    assert len(first_track.list_entries()) == 1


def test_open_board_rejects_misnumbered_classes(
    create_board, phase_dataset, misnumbered_path, submit
):
    with pytest.raises(ConventionError, match=r"^swapped\.csv .*classes=") as raised:
        submit(create_board(phase_dataset), misnumbered_path)
    assert "--renumber" not in f"{raised.value} {raised.value.hint}"


def test_sealed_board_accepts_misnumbered_classes_without_telling(
    create_board, phase_dataset, misnumbered_path, submit
):
    board = create_board(phase_dataset, is_sealed=True)
    submit(board, misnumbered_path)
    (entry,) = board.get_track().list_entries()
    assert any("swapped.csv" in note for note in entry.result.notes)
    site = Site(board)
    assert not any("swapped.csv" in site.render_page(path) for path in site.list_paths())


def test_sealed_board_rejects_a_file_without_all_test_frames(
    create_board, write_predictions, dataset, submit
):
    missing_count = (dataset.get_test_fold_indices() != 0).sum()
    with pytest.raises(InputError, match=rf"\b{missing_count}\b"):
        submit(create_board(is_sealed=True), write_predictions(2, folds=[0]))


def test_sealed_board_ignores_a_wrong_copy_of_the_labels(
    create_board, write_predictions, submit, tmp_path
):
    label_columns = {f"tri{index}": 0 for index in range(12)}
    path = tmp_path / "guess.parquet"
    pd.read_parquet(write_predictions(2)).assign(**label_columns).to_parquet(path)
    assert submit(create_board(is_sealed=True), path).is_new
