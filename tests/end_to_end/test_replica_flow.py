"""The commands from download to evaluation, on a replica of the LLS48 release."""

import shutil

import pytest

from tests.support.download_server import serve_directory

FRAME_COUNT = 240
METADATA_FILE_COUNT = 8


@pytest.mark.slow
def test_downloaded_replica_verifies_prepares_and_evaluates(cli, make_replica, tmp_path):
    replica = make_replica("--clips", FRAME_COUNT // 5, "--images", "--per-archive", 90)
    with serve_directory(replica / "release") as server:
        cli("download", *server.options)
    assert cli("verify", "--json").json()["intact"] == FRAME_COUNT + METADATA_FILE_COUNT
    assert str(FRAME_COUNT) in cli("prepare").out
    prediction_path = replica / "authors-spatial.csv"
    expected_result = cli("evaluate", prediction_path, "--data", replica / "LLS48", "--json").json()
    assert cli("evaluate", prediction_path, "--json").json() == expected_result
    # The two copies occupy about 2 GB.
    shutil.rmtree(replica)
    shutil.rmtree(tmp_path / "default-data")
