import gzip
import logging
import re
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import requests
from pyarrow import parquet

import lls48
from lls48.errors import InputError
from lls48.utils.hashing import hash_file
from lls48_leaderboard import server as server_module
from lls48_leaderboard.site import Site
from lls48_leaderboard.teams import issue_token
from tests.support.board_server import build_server_command, serve_in_thread
from tests.support.server import ServerProcess

TIMEOUT_SECONDS = 60


def post_submission(url, token, content):
    headers = {"Authorization": f"Bearer {token}"}
    return requests.post(f"{url}/submissions?name=Method", content, headers=headers)


def create_server_process(board):
    server = ServerProcess()
    server.command = build_server_command(board, server.port)
    return server


def generate_decompression_bombs(directory):
    """Yield small files that expand to many gigabytes."""
    path = directory / "bomb"
    scores = {f"triplet_{index}": np.zeros(1500, np.float32) for index in range(12)}
    long_ids = pa.DictionaryArray.from_arrays(np.zeros(1500, np.int32), ["x" * 10**7])
    for should_store_schema in (True, False):
        table = pa.table({"frame_id": long_ids, **scores})
        parquet.write_table(table, path, compression="zstd", store_schema=should_store_schema)
        yield path.read_bytes()
    null_rows = pa.table(
        {"frame_id": pa.nulls(10**6, pa.string()), "step": pa.nulls(10**6, pa.int64())}
    )
    with parquet.ParquetWriter(path, null_rows.schema) as writer:
        for _ in range(50):
            writer.write_table(null_rows)
    yield path.read_bytes()
    yield gzip.compress(b"frame_id,step\n") + gzip.compress(b"a,1\n" * 10**6) * 1000


def test_invalid_requests_get_their_status_codes(create_board):
    board = create_board(max_megabytes=1)
    token = issue_token(board, "Lab")
    with serve_in_thread(board) as url:
        assert post_submission(url, "wrong", b"").status_code == 401
        assert post_submission(url, token, b"not a table").status_code == 400
        assert post_submission(url, token, bytes(10**6 + 1)).status_code == 413
        chunks_without_length = (bytes(10**5) for _ in range(11))
        assert post_submission(url, token, chunks_without_length).status_code == 413
        assert requests.get(f"{url}/private/teams.json").status_code == 404


def test_error_response_is_the_unedited_message_without_its_hint(create_board, monkeypatch):
    message = "upload is invalid. Check --this stays."

    def reject_submission(*arguments, **options):
        raise InputError(message, hint="Pass --data.")

    monkeypatch.setattr(server_module, "submit_predictions", reject_submission)
    board = create_board()
    with serve_in_thread(board) as url:
        response = post_submission(url, issue_token(board, "Lab"), b"")
    assert response.json() == {"error": message}


def test_error_response_has_no_temporary_path(create_board, write_predictions):
    board = create_board()
    token = issue_token(board, "Lab")
    invalid_files = [
        b"frame_id,triplet_0\na,1\n",  # The reader rejects it.
        b"frame_id,step\nunknown-frame,1\n",  # The evaluator rejects it.
        b"frame_id,step\na,1\nb,1,2,3\n",
        write_predictions(1).read_bytes()[:-20],
    ]
    with serve_in_thread(board) as url:
        for content in invalid_files:
            error = post_submission(url, token, content).json()["error"]
            assert "upload" in error
            assert tempfile.gettempdir() not in error


def test_corrupt_board_is_logged_and_not_described_to_the_client(
    create_board, write_predictions, caplog
):
    board = create_board(is_sealed=True)
    token = issue_token(board, "Lab")
    card_path = board.get_track().directory / "labels/dataset.json"
    card_path.write_text("{}")
    with serve_in_thread(board) as url:
        response = post_submission(url, token, write_predictions(1).read_bytes())
    assert response.status_code == 500
    assert "dataset.json" not in response.json()["error"]
    assert "dataset.json" in caplog.text


def test_sealed_board_responses_and_log_have_no_unrounded_score(
    create_board, write_predictions, dataset, caplog, capfd
):
    caplog.set_level(logging.INFO)
    board = create_board(is_sealed=True, daily_quota=1)
    token = issue_token(board, "Lab")
    path = write_predictions(2)
    upload_paths = [write_predictions(2, folds=[0]), path, path, write_predictions(3)]
    with serve_in_thread(board) as url:
        responses = [post_submission(url, token, path.read_bytes()) for path in upload_paths]
        assert [response.status_code for response in responses] == [400, 201, 200, 429]
        stored_paths = [
            path.relative_to(board.directory) for path in board.directory.rglob("*.json")
        ]
        for url_path in {*Site(board).list_paths(), *stored_paths} - {"quoted.html"}:
            responses.append(requests.get(f"{url}/{url_path}"))

    # The JSON export ends with published results, which a score may equal by chance.
    bodies = [response.text.partition('"quoted_percent"')[0] for response in responses]
    public_text = "".join([*bodies, caplog.text, *capfd.readouterr()])
    metric = lls48.evaluate(path, dataset).metrics["ap_ivt"]
    assert f"{100 * metric.mean:.1f}" in public_text
    for score in (metric.mean, *metric.folds):
        assert f"{score:.9f}"[:6] not in public_text
        assert f"{100 * score:.2f}" not in public_text


@pytest.mark.slow
def test_concurrent_uploads_and_a_kill_lose_no_entry_and_exceed_no_quota(
    create_board, write_predictions
):
    quota = 5
    board = create_board(daily_quota=quota)
    token = issue_token(board, "Lab")
    paths = [write_predictions(1, seed) for seed in range(12)]
    accepted_checksums = set()
    has_accepted_some = threading.Event()
    was_killed = threading.Event()

    def stall_until_kill(content):
        yield content[:100]
        was_killed.wait(TIMEOUT_SECONDS)
        yield content[100:]

    def upload_file(path):
        content = stall_until_kill(path.read_bytes()) if path == paths[0] else path.read_bytes()
        try:
            response = post_submission(server.url, token, content)
        except requests.RequestException:
            return None
        if response.ok:
            accepted_checksums.add(hash_file(path))
        if len(accepted_checksums) >= 2:
            has_accepted_some.set()
        return response.status_code

    with create_server_process(board) as server, ThreadPoolExecutor(len(paths)) as executor:
        statuses = executor.map(upload_file, paths)
        assert has_accepted_some.wait(TIMEOUT_SECONDS)
        server.kill()
        was_killed.set()
        assert None in list(statuses)
        assert accepted_checksums <= {entry.sha256 for entry in board.get_track().list_entries()}
        server.start()
        assert list(executor.map(upload_file, paths)).count(429) == len(paths) - quota
    entries = board.get_track().list_entries()
    assert len(entries) == quota
    assert {hash_file(board.directory / entry.file_path) for entry in entries} == accepted_checksums


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Reads the peak memory from /proc")
def test_decompression_bombs_are_rejected_within_1_gb_and_cost_no_quota(
    create_board, write_predictions, tmp_path
):
    board = create_board(daily_quota=1)
    token = issue_token(board, "Lab")
    with create_server_process(board) as server:
        for content in generate_decompression_bombs(tmp_path):
            assert post_submission(server.url, token, content).status_code == 400
        valid_content = write_predictions(1).read_bytes()
        assert post_submission(server.url, token, valid_content).status_code == 201
        process_status = Path(f"/proc/{server.process.pid}/status").read_text()
    peak_kilobytes = int(re.search(r"VmHWM:\s+(\d+)", process_status)[1])
    assert peak_kilobytes < 1_000_000
