"""Hash and verify passwords with Argon2id."""

import secrets
import threading
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from lls48.errors import InputError

MIN_PASSWORD_LENGTH = 10
MAX_PASSWORD_LENGTH = 1024
MAX_CONCURRENT_VERIFICATIONS = 2
"""Each verification allocates 64 MiB."""

PASSWORD_HASHER = PasswordHasher()

_verification_semaphore = threading.Semaphore(MAX_CONCURRENT_VERIFICATIONS)


def hash_password(password: str) -> str:
    """Return the hash of a new password, or raise `InputError` if its length is out of range."""
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise InputError(
            f"The password must have {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH:,} characters, "
            f"but has {len(password):,}."
        )
    return PASSWORD_HASHER.hash(_normalize_password(password))


def is_correct_password(password: str, password_hash: str | None) -> bool:
    """Return whether `password` matches `password_hash`, which is `None` for an unknown account.

    An unknown account takes equally long, so that timing does not reveal which names exist.
    """
    try:
        with _verification_semaphore:
            PASSWORD_HASHER.verify(
                password_hash or _get_dummy_hash(), _normalize_password(password)
            )
    except VerificationError:
        return False
    return password_hash is not None


def _normalize_password(password: str) -> str:
    """Normalize Unicode, since keyboards compose the same letter differently."""
    return unicodedata.normalize("NFKC", password)


@cache
def _get_dummy_hash() -> str:
    return PASSWORD_HASHER.hash(secrets.token_hex())
