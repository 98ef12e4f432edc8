"""The errors that the server maps to their own HTTP status codes."""

from lls48.errors import FileFormatError, LimitExceededError


class QuotaExceededError(LimitExceededError):
    """A team has used all of its uploads for the current UTC day."""


class FileTooLargeError(LimitExceededError):
    """A submitted file is larger than the board's `max_megabytes`."""


class CorruptBoardError(FileFormatError):
    """A file of the board is missing, invalid or was edited.

    The message may contain paths and secret labels, so the server logs it and never sends it.
    """
