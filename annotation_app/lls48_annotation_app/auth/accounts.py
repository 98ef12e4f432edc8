"""Create and update accounts. They are disabled but never deleted: the audit log refers to them."""

import secrets

from lls48.errors import InputError
from lls48_annotation_app.auth.passwords import hash_password
from lls48_annotation_app.auth.sessions import clear_failed_logins, delete_user_sessions
from lls48_annotation_app.domain.errors import PermissionDeniedError
from lls48_annotation_app.domain.roles import MAX_USER_NAME_LENGTH, Role, User, parse_role
from lls48_annotation_app.storage import audit_log
from lls48_annotation_app.storage.database import Database
from lls48_annotation_app.storage.project import Project
from lls48_annotation_app.storage.users import (
    find_user_id,
    load_user_by_name,
    normalize_user_name,
    require_role,
)


def add_user(project: Project, actor: User, name: str, role: Role, password: str) -> User:
    """Create an account, with a random pseudonym that identifies it in releases.

    Raises:
        PermissionDeniedError: If `actor` is not an administrator.
        InputError: If `name` is invalid or taken, or `password` is too short or too long.
    """
    name = " ".join(name.split())
    if not (0 < len(name) <= MAX_USER_NAME_LENGTH and name.isprintable()):
        raise InputError(
            f"The name must have 1 to {MAX_USER_NAME_LENGTH} printable characters, got {name!r}."
        )
    role = parse_role(role)
    password_hash = hash_password(password)
    with project.begin_write() as db:
        actor = require_role(db, actor, "administrator")
        if find_user_id(db, name) is not None:
            raise InputError(f"An account named {name!r} already exists.")
        db.execute(
            """
            INSERT INTO users (name, normalized_name, role, password_hash, pseudonym)
            VALUES (?, ?, ?, ?, ?)
            """,
            (name, normalize_user_name(name), role, password_hash, f"rater-{secrets.token_hex(4)}"),
        )
        audit_log.append_event(db, actor, "add account", f"{name}, {role}")
        return load_user_by_name(db, name)


def update_user(project: Project, actor: User, name: str, *, role: Role, is_active: bool) -> None:
    """Set an account's role and status, and delete the assignments that it can no longer do.

    Disabling an account also revokes its sessions.

    Raises:
        PermissionDeniedError: If `actor` is not an administrator, or is the account `name`.
    """
    role = parse_role(role)
    with project.begin_write() as db:
        actor = require_role(db, actor, "administrator")
        user = load_user_by_name(db, name)
        if user.id == actor.id:
            raise PermissionDeniedError("Only another administrator can change your own account.")
        db.execute(
            "UPDATE users SET role = ?, is_active = ? WHERE id = ?", (role, is_active, user.id)
        )
        if not is_active:
            db.execute("DELETE FROM assignments WHERE user_id = ?", (user.id,))
            delete_user_sessions(db, user.id)
        elif role == "annotator":
            query = "DELETE FROM assignments WHERE user_id = ? AND assignment_type = 'review'"
            db.execute(query, (user.id,))
        summary = f"{name}, {role if is_active else 'disabled'}"
        audit_log.append_event(db, actor, "change account", summary)


def set_password(project: Project, actor: User, name: str, password: str) -> None:
    """Replace an account's password, revoke its sessions and clear its failed logins.

    Raises:
        PermissionDeniedError: If `actor` is neither the account `name` nor an administrator.
        InputError: If there is no such account, or `password` is too short or too long.
    """
    password_hash = hash_password(password)
    with project.begin_write() as db:
        user = load_user_by_name(db, name)
        actor = _require_self_or_administrator(db, actor, user)
        db.execute("UPDATE users SET password_hash = ? WHERE id = ?", (password_hash, user.id))
        clear_failed_logins(db, normalize_user_name(name))
        delete_user_sessions(db, user.id)
        audit_log.append_event(db, actor, "set password", user.name)


def revoke_sessions(project: Project, actor: User, name: str) -> None:
    """Sign an account out on every device.

    Raises:
        PermissionDeniedError: If `actor` is neither the account `name` nor an administrator.
    """
    with project.begin_write() as db:
        user = load_user_by_name(db, name)
        _require_self_or_administrator(db, actor, user)
        delete_user_sessions(db, user.id)


def _require_self_or_administrator(db: Database, actor: User, user: User) -> User:
    return require_role(db, actor, "annotator" if user.id == actor.id else "administrator")
