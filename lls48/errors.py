"""The errors that a user can correct."""


class InputError(ValueError):
    """The base class of all errors that a user can correct.

    Args:
        message: The cause, with the offending parameter and value. It names no command-line option.
        hint: Advice for users of the command line, which prints it. Servers omit it.
    """

    def __init__(self, message: str, *, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint
        if hint:
            self.add_note(hint)


class FileFormatError(InputError):
    """A file is malformed, corrupt, ambiguous or of an unsupported format version."""


class LimitExceededError(InputError):
    """An input exceeds a documented limit of size or count."""


class ConfigurationError(InputError):
    """An argument or a setting is unknown, invalid or incompatible with another."""


class DataLeakageError(InputError):
    """A model would be tested on a case that it was trained or validated on."""


class OutputExistsError(InputError):
    """Writing an output would overwrite or mix with files of another kind."""


class StorageError(InputError):
    """A disk is full, or a directory is locked by another process or cannot be written."""


class NetworkError(InputError):
    """A download or an upload failed."""


class MissingDependencyError(InputError):
    """An optional package or an external program is missing or unsuitable."""


class TrainingError(InputError):
    """Training diverged, or a model does not fit in the device's memory."""
