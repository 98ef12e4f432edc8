"""Rate-limited login, and the session tokens that cookies carry."""

import secrets
import time
from contextlib import suppress

from lls48.utils.hashing import hash_text
from lls48_annotation_app.auth.passwords import is_correct_password
from lls48_annotation_app.domain.errors import LoginThrottledError, PermissionDeniedError
from lls48_annotation_app.domain.roles import MAX_USER_NAME_LENGTH, User
from lls48_annotation_app.storage.database import Database
from lls48_annotation_app.storage.project import Project, load_settings
from lls48_annotation_app.storage.users import load_users, normalize_user_name

LOGIN_PATH = "/sign-in"
LOGOUT_PATH = "/sign-out"

MAX_FAILURES_PER_NAME = 5
MAX_FAILURES_PER_ADDRESS = 50
FAILURE_WINDOW_SECONDS = 15 * 60
MAX_NORMALIZED_NAME_LENGTH = 4 * MAX_USER_NAME_LENGTH
"""Bounds what a failed login stores. Unicode normalization can lengthen a valid name."""

SESSION_IDLE_TIMEOUT_SECONDS = 8 * 3600
SESSION_MAX_AGE_SECONDS = 14 * 24 * 3600
SESSION_RENEWAL_INTERVAL_SECONDS = 60


def get_cookie_name(project: Project) -> str:
    """Return a cookie name that is unique to `project`, since ports share a host's cookies."""
    with project.begin_read() as db:
        return f"lls48_{load_settings(db).id}"


def verify_credentials(project: Project, name: str, password: str, client_address: str = "") -> int:
    """Check a name and a password, subject to the rate limits.

    Args:
        project: The project.
        name: The account name, in any letter case.
        password: The password as typed.
        client_address: The key of the client's rate limit. If empty, only the name is limited.

    Returns:
        The user's ID.

    Raises:
        LoginThrottledError: If `name` or `client_address` has too many recent failures.
        PermissionDeniedError: If the name or the password is wrong, or the account is disabled.
    """
    normalized_name = normalize_user_name(name)[:MAX_NORMALIZED_NAME_LENGTH]
    with project.begin_write() as db:
        _record_login_attempt(db, normalized_name, client_address)
        query = "SELECT id, password_hash FROM users WHERE normalized_name = ? AND is_active"
        account = db.execute(query, (normalized_name,)).fetchone()
    if not is_correct_password(password, account["password_hash"] if account else None):
        raise PermissionDeniedError("The name or the password is wrong.")
    with project.begin_write() as db:
        clear_failed_logins(db, normalized_name)
    return int(account["id"])


def create_session(project: Project, name: str, password: str, client_address: str = "") -> str:
    """Call `verify_credentials`, and return a new session token. Only its hash is stored."""
    user_id = verify_credentials(project, name, password, client_address)
    token = secrets.token_urlsafe(32)
    now = time.time()
    with project.begin_write() as db:
        idle_cutoff = now - SESSION_IDLE_TIMEOUT_SECONDS
        db.execute("DELETE FROM sessions WHERE last_used_at < ?", (idle_cutoff,))
        db.execute(
            """
            INSERT INTO sessions (token_sha256, user_id, created_at, last_used_at)
            VALUES (?, ?, ?, ?)
            """,
            (hash_text(token), user_id, now, now),
        )
    return token


def authenticate_token(project: Project, token: str) -> User | None:
    """Return the active user of an unexpired session, and renew its idle timeout."""
    token_sha256 = hash_text(token)
    now = time.time()
    with project.begin_read() as db:
        session = db.execute(
            """
            SELECT user_id, last_used_at FROM sessions
            WHERE token_sha256 = ? AND last_used_at > ? AND created_at > ?
            """,
            (token_sha256, now - SESSION_IDLE_TIMEOUT_SECONDS, now - SESSION_MAX_AGE_SECONDS),
        ).fetchone()
        if session is None:
            return None
        user = load_users(db)[session["user_id"]]
    if not user.is_active:
        return None
    if now - session["last_used_at"] > SESSION_RENEWAL_INTERVAL_SECONDS:
        # A full disk must not block the pages that only read.
        with suppress(OSError), project.begin_write() as db:
            query = "UPDATE sessions SET last_used_at = ? WHERE token_sha256 = ?"
            db.execute(query, (now, token_sha256))
    return user


def delete_session(project: Project, token: str) -> None:
    """Sign out the one browser that holds `token`."""
    with project.begin_write() as db:
        db.execute("DELETE FROM sessions WHERE token_sha256 = ?", (hash_text(token),))


def delete_user_sessions(db: Database, user_id: int) -> None:
    """Delete every session of a user."""
    db.execute("DELETE FROM sessions WHERE user_id = ?", (user_id,))


def clear_failed_logins(db: Database, normalized_name: str) -> None:
    """Reset the rate limit of an account name."""
    db.execute("DELETE FROM failed_logins WHERE normalized_name = ?", (normalized_name,))


def _record_login_attempt(db: Database, normalized_name: str, client_address: str) -> None:
    """Count the attempt as a failure in advance, so that concurrent ones cannot exceed a limit."""
    now = time.time()
    db.execute("DELETE FROM failed_logins WHERE created_at < ?", (now - FAILURE_WINDOW_SECONDS,))
    name_failure_count, address_failure_count = db.execute(
        "SELECT total(normalized_name = ?), total(client_address = ?) FROM failed_logins",
        (normalized_name, client_address),
    ).fetchone()
    is_address_throttled = client_address and address_failure_count >= MAX_FAILURES_PER_ADDRESS
    if name_failure_count >= MAX_FAILURES_PER_NAME or is_address_throttled:
        raise LoginThrottledError(
            f"Too many wrong passwords. Wait {FAILURE_WINDOW_SECONDS // 60} minutes, or ask an "
            "administrator to set a new one."
        )
    db.execute(
        "INSERT INTO failed_logins (normalized_name, client_address, created_at) VALUES (?, ?, ?)",
        (normalized_name, client_address, now),
    )
