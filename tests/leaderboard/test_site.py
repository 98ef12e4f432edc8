import json
import re

import pytest

import lls48
from lls48.errors import ConfigurationError
from lls48_leaderboard.site import build_site


def read_site(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_text() for path in directory.rglob("*.*")
    }


def test_open_site_is_marked_self_reported_and_needs_no_network(
    cli, create_board, write_predictions, submit, tmp_path
):
    board = create_board()
    submit(board, write_predictions(2))
    cli("leaderboard", "build", board.directory, "--out", tmp_path / "site")
    pages = read_site(tmp_path / "site")
    assert "Self-reported" in pages["index.html"]
    assert "59.0 ± 2.8" in pages["quoted.html"]
    assert not re.search(r'(src|href)="(https?:)?//', "".join(pages.values()))


def test_sealed_site_reveals_only_the_rounded_main_score(
    create_board, write_predictions, submit, dataset, tmp_path
):
    board = create_board(is_sealed=True)
    path = write_predictions(2)
    response = submit(board, path)
    result = lls48.evaluate(path, dataset)
    score = result.metrics["ap_ivt"].mean
    assert response.ranks[0].score == round(score, 3)

    build_site(board, tmp_path / "site")
    pages = read_site(tmp_path / "site")
    tables = json.loads(pages.pop("leaderboard.json"))["tables"]
    del pages["quoted.html"]
    page_text = re.sub(r"(?s)<style>.*?</style>", "", "".join(pages.values()))
    public_text = response.model_dump_json() + json.dumps(tables) + page_text
    expected_numbers = {f"{score:.3f}".rstrip("0"), f"{100 * score:.1f}"}
    assert set(re.findall(r"\d+\.\d+", public_text)) == expected_numbers
    for secret in (result.protocol.label_checksum[:8], "VID0", "grasper"):
        assert secret not in public_text


def test_site_cannot_be_built_around_a_sealed_board(create_board, tmp_path):
    with pytest.raises(ConfigurationError):
        build_site(create_board(is_sealed=True), tmp_path)


def test_rebuild_deletes_only_the_pages_of_withdrawn_entries(
    create_board, write_predictions, truncated_predictions_path, submit, tmp_path
):
    board = create_board()
    site_directory = tmp_path / "site"
    submit(board, write_predictions(1))
    submit(board, truncated_predictions_path)
    build_site(board, site_directory)
    user_paths = {site_directory / "tables/notes.md", site_directory / "entries/readme.html"}
    for path in user_paths:
        path.touch()
    for entry_path in board.directory.glob("tracks/*/entries/*.json"):
        entry_path.unlink()
    build_site(board, site_directory)
    assert set(site_directory.glob("*/*")) == user_paths
