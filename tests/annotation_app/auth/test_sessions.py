import time

import pytest

from lls48_annotation_app.auth.sessions import (
    MAX_FAILURES_PER_NAME,
    SESSION_IDLE_TIMEOUT_SECONDS,
    authenticate_token,
    create_session,
)
from lls48_annotation_app.domain.errors import LoginThrottledError, PermissionDeniedError
from tests.support.review_project import PASSWORD


def advance_clock(monkeypatch, seconds):
    later_time = time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: later_time)


def test_login_normalizes_name_and_does_not_store_token(driver):
    token = create_session(driver.project, " RAE ", PASSWORD)
    assert authenticate_token(driver.project, token).name == "rae"
    assert token.encode() not in driver.project.database_path.read_bytes()


def test_unknown_name_is_rejected(driver):
    with pytest.raises(PermissionDeniedError):
        create_session(driver.project, "nobody", PASSWORD)


@pytest.mark.parametrize("client_address", ["127.0.0.1", ""])
def test_failed_logins_throttle_name_temporarily(driver, monkeypatch, client_address):
    project = driver.project
    existing_token = create_session(project, "rae", PASSWORD)
    for _ in range(MAX_FAILURES_PER_NAME):
        with pytest.raises(PermissionDeniedError) as error_info:
            create_session(project, "rae", "a wrong password", client_address)
        assert error_info.type is PermissionDeniedError
    with pytest.raises(LoginThrottledError):
        create_session(project, "rae", PASSWORD, client_address)
    assert authenticate_token(project, existing_token).name == "rae"
    advance_clock(monkeypatch, 3600)
    assert create_session(project, "rae", PASSWORD, client_address)


def test_idle_session_expires(driver, monkeypatch):
    token = create_session(driver.project, "rae", PASSWORD)
    advance_clock(monkeypatch, SESSION_IDLE_TIMEOUT_SECONDS + 1)
    assert authenticate_token(driver.project, token) is None
