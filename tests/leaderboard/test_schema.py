"""Other programs read a board's JSON, so its keys must survive any renaming of fields."""

import json

import pytest

from lls48_leaderboard import schema
from lls48_leaderboard.rankings import build_ranking_tables

STORED_KEYS = {
    schema.BoardConfig: "format_version title sealed daily_quota max_megabytes",
    schema.TeamRegistry: "format_version teams",
    schema.TrackRecord: (
        "dataset split folds level_folds protocol unofficial label_checksum salt replaced_by"
    ),
    schema.SubmissionMetadata: "name team links causal extra_data ensemble selection",
    schema.BootstrapScores: "widening freedom scores",
    schema.Entry: "format_version sha256 file submitted uploaded declaration result resampled",
    schema.RankingRow: (
        "id rank declaration submitted score interval others tied_with_next ranks chance_of_first"
    ),
    schema.RankingTable: (
        "id track dataset split level folds metric labels unofficial replaced rows "
        "omitted_frame_count"
    ),
    schema.RankSummary: "metric score rank entries",
    schema.SubmissionResponse: "id name new places",
}


@pytest.mark.parametrize("model", STORED_KEYS, ids=lambda model: model.__name__)
def test_record_keeps_its_stored_keys(model):
    keys = [field.alias or name for name, field in model.model_fields.items()]
    assert keys == STORED_KEYS[model].split()
    assert model.model_config["serialize_by_alias"]


@pytest.mark.parametrize("stored_value", [{}, {"level_folds": {}}], ids=["missing", "empty"])
def test_track_without_level_folds_is_migrated_on_reading(
    create_board, write_predictions, submit, stored_value
):
    board = create_board()
    submit(board, write_predictions(1, folds=[4]))
    expected_tables = build_ranking_tables(board)
    path = board.get_track().directory / "track.json"
    document = json.loads(path.read_text())
    del document["level_folds"]
    path.write_text(json.dumps(document | stored_value))
    assert board.get_track().record.folds_by_level["triplet"] == (0, 1, 2, 3, 4)
    assert build_ranking_tables(board) == expected_tables
