"""The review app's exception classes."""

from lls48.errors import FileFormatError, InputError, StorageError


class PermissionDeniedError(InputError):
    """The user's role, account status or credentials do not allow the operation."""


class LoginThrottledError(PermissionDeniedError):
    """An account name or a client address has too many recent failed logins."""


class InvalidLabelsError(InputError):
    """Labels are incomplete, or do not match the clip or the vocabulary."""


class InvalidTransitionError(InputError):
    """The decision is not possible in the clip's current status."""


class CommentRequiredError(InputError):
    """The decision requires a comment that gives its reason."""


class RevisionConflictError(InputError):
    """Another user saved the clip first. The rejected labels are kept as a draft."""


class UndoError(InputError):
    """There is no decision to undo, or later decisions depend on it."""


class DuplicateTripletError(InputError):
    """A proposed triplet is already in the vocabulary."""


class CorruptDatabaseError(FileFormatError):
    """A project database or a backup is corrupt."""


class UnsupportedFormatError(FileFormatError):
    """A file is not a review database, or has a format version that cannot be read."""


class ProjectInUseError(StorageError):
    """Another host or process is using the project in a way that excludes this operation."""
