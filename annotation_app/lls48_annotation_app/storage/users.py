"""Look up users, and check their roles inside a transaction."""

import unicodedata

from lls48.errors import InputError
from lls48_annotation_app.domain.roles import CLI_USER, Role, User
from lls48_annotation_app.storage.database import Database


def normalize_user_name(name: str) -> str:
    """Return the key by which names are compared, ignoring case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def load_users(db: Database) -> dict[int, User]:
    """Return all users by ID, disabled ones included, in order of name."""
    rows = db.execute("SELECT id, name, role, is_active FROM users ORDER BY normalized_name")
    return {
        user_id: User(id=user_id, name=name, role=role, is_active=bool(is_active))
        for user_id, name, role, is_active in rows
    }


def find_user_id(db: Database, name: str) -> int | None:
    """Return the ID of the account called `name`, if there is one."""
    query = "SELECT id FROM users WHERE normalized_name = ?"
    user_id: int | None = db.fetch_value(query, normalize_user_name(name))
    return user_id


def load_user_by_name(db: Database, name: str) -> User:
    """Return the account called `name`, or raise `InputError`."""
    user_id = find_user_id(db, name)
    if user_id is None:
        raise InputError(f"There is no account named {name!r}.")
    return load_users(db)[user_id]


def require_role(db: Database, user: User, role: Role) -> User:
    """Reload `user` in this transaction, so that a concurrent role change is respected.

    Returns:
        The user as currently stored.

    Raises:
        PermissionDeniedError: If the account is disabled, or its role is lower than `role`.
    """
    current_user = user if user is CLI_USER else load_users(db)[user.id]
    current_user.check_role(role)
    return current_user
