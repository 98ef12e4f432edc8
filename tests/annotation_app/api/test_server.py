import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus

import pytest
import requests

from lls48_annotation_app.auth import accounts
from lls48_annotation_app.exchange.backup import create_backup, restore_backup
from tests.support.review_project import create_authenticated_session

PROTECTED_PATHS = [
    "frames/6",
    "frames/6?full",
    "videos/1",
    "review/open",
    "media/a.png",
    "_stcore/metrics",
    "_stcore/stream",
    "history",
    "sign-in/../frames/6",
]
MIN_ACKNOWLEDGED_DECISIONS = 40


@pytest.mark.slow
def test_every_path_requires_valid_session(serve_template):
    server, driver = serve_template("labeled")
    revoked_session = create_authenticated_session(server.url, "rae")
    accounts.revoke_sessions(driver.project, driver.users["admin"], "rae")
    for client in (revoked_session, requests):
        for path in PROTECTED_PATHS:
            assert client.get(f"{server.url}/{path}").status_code == HTTPStatus.UNAUTHORIZED, path


@pytest.mark.slow
def test_unexpected_origin_or_host_is_forbidden(serve_template):
    server, _ = serve_template("labeled")
    session = create_authenticated_session(server.url, "rae")
    url = f"{server.url}/review/open"
    assert session.post(url, json={}).json()["clip"]["name"] == "VID01/01_001"
    for headers in ({"Origin": "http://localhost:1"}, {"Host": "rebound.invalid"}):
        assert session.post(url, json={}, headers=headers).status_code == HTTPStatus.FORBIDDEN


@pytest.mark.slow
def test_frames_are_not_cacheable_and_not_served_once_hidden(serve_template):
    server, driver = serve_template("labeled")
    session = create_authenticated_session(server.url, "rae")
    response = session.get(f"{server.url}/frames/1")
    assert response.status_code == HTTPStatus.OK
    assert response.headers["cache-control"] == "no-store"
    driver.decide("ann", 1, "hide")
    for path in ("frames/1", "frames/1?full"):
        assert session.get(f"{server.url}/{path}").status_code == HTTPStatus.NOT_FOUND
    response = session.post(f"{server.url}/review/open", json={"clip_id": 1})
    assert response.status_code == HTTPStatus.BAD_REQUEST


@pytest.mark.slow
def test_kill_during_writes_loses_no_acknowledged_decision(serve_template, tmp_path):
    server, driver = serve_template("labeled")
    acknowledged_comments = []
    enough_acknowledged = threading.Event()

    def submit_until_killed(session, clip_id):
        with suppress(requests.RequestException):
            for index in range(10_000):
                draft = driver.create_draft(clip_id, f"{clip_id} {index}", step=index % 5)
                body = {"queue": "all", "choice": "accept", "draft": draft.model_dump()}
                response = session.post(f"{server.url}/review/decide", json=body)
                assert "completed_action" in response.json()
                acknowledged_comments.append(draft.comment)
                if len(acknowledged_comments) >= MIN_ACKNOWLEDGED_DECISIONS:
                    enough_acknowledged.set()

    clip_ids = [1, 2, 3, 4]
    sessions = [create_authenticated_session(server.url, "rae") for _ in clip_ids]
    with ThreadPoolExecutor(len(clip_ids)) as executor:
        results = executor.map(submit_until_killed, sessions, clip_ids)
        try:
            assert enough_acknowledged.wait(timeout=60)
            comments_before_backup = set(acknowledged_comments)
            backup_path = create_backup(driver.project)
        finally:
            server.kill()
        list(results)  # Raises a worker's exception.
    restored_project = restore_backup(backup_path, tmp_path / "restored")
    for project, expected_comments in [
        (driver.project, set(acknowledged_comments)),
        (restored_project, comments_before_backup),
    ]:
        with project.begin_read() as db:
            assert db.fetch_value("PRAGMA integrity_check") == "ok"
            assert expected_comments <= set(db.fetch_column("SELECT comment FROM audit_log"))
            clip_event_count = db.fetch_value("SELECT count(clip_id) FROM audit_log")
            assert db.fetch_value("SELECT sum(revision) FROM clips") == clip_event_count


def test_serving_beyond_loopback_requires_tls_proxy(driver, cli, monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda address, **_: pytest.fail(str(address)))
    outcome = cli("review", "serve", driver.project.directory, "--host", "0.0.0.0", ok=False)
    assert "0.0.0.0" in outcome.error
