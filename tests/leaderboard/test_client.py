import sys

import pytest

from lls48.errors import ConfigurationError, InputError
from lls48_leaderboard.client import upload_submission
from lls48_leaderboard.schema import SubmissionMetadata
from lls48_leaderboard.teams import issue_token
from tests.support.board_server import serve_in_thread
from tests.support.server import ServerProcess
from tests.support.tls import clear_network_environment, create_client, run_tls_proxy

METADATA = SubmissionMetadata(
    name="Method",
    links=("https://example.org/paper", "https://example.org/code"),
    is_causal=True,
    is_ensemble=False,
    selection_rule="last epoch",
)


@pytest.fixture(autouse=True)
def direct_connections(monkeypatch):
    clear_network_environment(monkeypatch)


def test_upload_sends_its_metadata_and_takes_the_team_from_the_token(
    create_board, write_predictions
):
    board = create_board()
    token = issue_token(board, "Lab")
    with serve_in_thread(board) as url:
        response = upload_submission(f"{url}/index.html", token, write_predictions(1), METADATA)
    assert response.is_new
    (entry,) = board.get_track().list_entries()
    assert entry.metadata == METADATA.model_copy(update={"team": "Lab"})


def test_rejection_names_the_local_file_and_includes_the_server_message(create_board, tmp_path):
    board = create_board()
    token = issue_token(board, "Lab")
    path = tmp_path / "invalid.csv"
    path.write_text("frame_id,triplet_0\na,1\n")
    with serve_in_thread(board) as url, pytest.raises(InputError, match=r"invalid\.csv.*triplet_1"):
        upload_submission(url, token, path, METADATA)


def test_missing_token_is_rejected_before_connecting(tmp_path):
    with pytest.raises(ConfigurationError) as raised:
        upload_submission("http://127.0.0.1", "", tmp_path / "predictions.csv", METADATA)
    assert "--token" in raised.value.hint


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Needs all of 127.0.0.0/8")
def test_upload_through_a_tls_proxy_requires_a_trusted_certificate(
    cli, create_board, write_predictions, tmp_path, monkeypatch
):
    board = create_board()
    options = [write_predictions(3), "--name", "Proxied", "--token", issue_token(board, "Lab")]
    with (
        run_tls_proxy(tmp_path) as proxy,
        ServerProcess("leaderboard", "serve", board.directory, "--url", proxy.url) as server,
    ):
        proxy.backend_port = server.port
        assert "SSL_CERT_FILE" in cli("leaderboard", "submit", proxy.url, *options, ok=False).error

        monkeypatch.setenv("SSL_CERT_FILE", proxy.ca_file)
        response = cli("leaderboard", "submit", proxy.url, *options, "--json").json()
        assert response["places"][0]["rank"] == 1
        assert "Proxied" in create_client(proxy, "127.0.0.2").get(proxy.url).text
