"""Errors whose message is written for the user."""

from filingloop.schemas.secrets import hidden


class FilingloopError(Exception):
    """Something that the user can understand from the message alone, without a traceback."""

    def __init__(self, message: str) -> None:
        super().__init__(hidden(message))  # it may quote an argument that is a URL


class Unavailable(FilingloopError):
    """The database, the file store or the broker cannot be used for now. No work is to blame, and none is lost."""


class BadInput(FilingloopError):
    """An argument, a setting or a questions file is wrong. Nothing was started."""


class NothingToLearn(BadInput):
    """The labels cannot teach a model. A scheduled training waits for more."""


class ModelUnavailable(BadInput):
    """A model cannot be found, fetched or used for its task."""


class UnreadableFiling(FilingloopError):
    """One filing cannot be read. Its rows fail with this message, and the batch goes on."""


class WriteError(FilingloopError, OSError):
    """A file cannot be written. It keeps its cause's `errno`, by which a worker knows a full disk."""

    @classmethod
    def from_cause(cls, target: object, cause: Exception) -> WriteError:
        error = cls(f"{target} cannot be written: {getattr(cause, 'strerror', None) or cause}")
        error.errno = getattr(cause, "errno", None)
        return error
