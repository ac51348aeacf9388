"""The errors that the library raises. Each interface words the remedy in its own terms."""

import re

# Options that are a keyword of the same name in every Python method that has them.
_FLAGS = re.compile(r"--(yes|replace)(?![\w-])")


class Error(Exception):
    """A failure that is no bug of ours.

    `cause` says what is wrong, in words that hold in every interface. `remedy` says what to do on
    the command line, with options as `--name` and commands in backticks. `str(error)` is
    both, worded for Python.
    """

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(" ".join(filter(None, [cause, _FLAGS.sub(r"\1=True", remedy)])))
        self.cause, self.remedy = cause, remedy


class UserError(Error):
    """A mistake in what the user gave or asked for. Trying again unchanged will not help."""


class NotFoundError(UserError):
    """No collection, concept, image or session has that name."""


class ConflictError(UserError):
    """The name is taken, or the state has changed in a way that rules the request out."""


class ConfirmationError(UserError):
    """The request would destroy something, which `cause` names. `yes=True` goes ahead."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause, "To go ahead, add --yes.")


class PrivateHostError(UserError):
    """An address leads into a private network, and the user has not allowed that."""


class TransientError(Error):
    """A deadlock, a lock timeout or the like. The same request may well succeed next time."""


class DatabaseUnavailableError(UserError):
    """The server cannot be reached, or the connection broke. Trying again later may work."""


class DiskFullError(UserError):
    """There is no room for the database, or for a file."""

    def __init__(self, cause: str = "The disk is full.") -> None:
        super().__init__(cause, "Nothing is damaged: free some space and try again.")
