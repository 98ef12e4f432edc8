import io

import pytest

from lls48_annotation_app.auth import accounts
from lls48_annotation_app.auth.sessions import (
    MAX_FAILURES_PER_NAME,
    authenticate_token,
    create_session,
)
from lls48_annotation_app.domain.errors import PermissionDeniedError
from tests.support.review_project import PASSWORD

NEW_PASSWORD = "purple staple lantern"


@pytest.fixture
def run_set_password(cli, driver, monkeypatch):
    """Return a function that runs `lls48 review set-password` with a password on stdin."""

    def run_command(name, password, **options):
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{password}\n"))
        return cli("review", "set-password", driver.project.directory, name, **options)

    return run_command


def test_reviewer_cannot_add_account(driver):
    with pytest.raises(PermissionDeniedError):
        accounts.add_user(driver.project, driver.users["rae"], "eve", "administrator", PASSWORD)


def test_reviewer_can_set_only_own_password(driver):
    with pytest.raises(PermissionDeniedError):
        accounts.set_password(driver.project, driver.users["rae"], "ann", NEW_PASSWORD)
    accounts.set_password(driver.project, driver.users["rae"], "rae", NEW_PASSWORD)


def test_set_password_command_replaces_password_and_revokes_sessions(driver, run_set_password):
    project = driver.project
    old_token = create_session(project, "rae", PASSWORD)
    other_user_token = create_session(project, "sam", PASSWORD)
    outcome = run_set_password("RAE", NEW_PASSWORD)
    assert authenticate_token(project, old_token) is None
    assert authenticate_token(project, other_user_token).name == "sam"
    with pytest.raises(PermissionDeniedError):
        create_session(project, "rae", PASSWORD)
    assert create_session(project, "rae", NEW_PASSWORD)
    assert driver.list_events()[0].action == "set password"
    assert NEW_PASSWORD not in outcome.out + outcome.error
    assert NEW_PASSWORD.encode() not in project.database_path.read_bytes()


def test_set_password_command_clears_login_throttle(driver, run_set_password):
    for _ in range(MAX_FAILURES_PER_NAME):
        with pytest.raises(PermissionDeniedError):
            create_session(driver.project, "rae", "a wrong password")
    run_set_password("rae", NEW_PASSWORD)
    assert create_session(driver.project, "rae", NEW_PASSWORD)


@pytest.mark.parametrize(
    ("name", "password", "expected_value"),
    [("nobody", NEW_PASSWORD, "'nobody'"), ("rae", "short", "10")],
)
def test_set_password_command_rejects_invalid_input(
    driver, run_set_password, name, password, expected_value
):
    assert expected_value in run_set_password(name, password, ok=False).error
    assert create_session(driver.project, "rae", PASSWORD)


def test_set_password_command_rejects_mismatched_confirmation(cli, driver, monkeypatch):
    typed_passwords = iter([NEW_PASSWORD, "another password"])
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("getpass.getpass", lambda prompt: next(typed_passwords))
    cli("review", "set-password", driver.project.directory, "rae", ok=False)
    assert create_session(driver.project, "rae", PASSWORD)
