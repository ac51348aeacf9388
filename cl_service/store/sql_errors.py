"""Which of the server's errors are the user's mistakes, which will pass, and which are our bugs."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from psycopg import errors

from cl_service.errors import (
    DatabaseUnavailableError,
    DiskFullError,
    Error,
    NotFoundError,
    TransientError,
    UserError,
)

_TRANSIENT = (errors.DeadlockDetected, errors.SerializationFailure, errors.LockNotAvailable)
# Correct SQL meets these too, through the values that it is given or the way the server is set up.
_NOT_BUGS = (
    errors.CharacterNotInRepertoire,
    errors.UntranslatableCharacter,
    errors.NumericValueOutOfRange,
    errors.InvalidRowCountInLimitClause,
    errors.InvalidRowCountInResultOffsetClause,
    errors.ProgramLimitExceeded,
    errors.InsufficientPrivilege,
    errors.ReadOnlySqlTransaction,
    errors.QueryCanceled,
    errors.OutOfMemory,
    errors.ConfigurationLimitExceeded,
)


@contextmanager
def explained() -> Iterator[None]:
    """Raise our own errors in place of psycopg's, except for bugs."""
    try:
        yield
    except psycopg.Error as error:
        if ours := _explanation(error):
            raise ours from error
        raise


@contextmanager
def user_sql() -> Iterator[None]:
    """Run SQL that the user wrote, whose errors are therefore the user's mistakes."""
    try:
        yield
    except psycopg.Error as error:
        raise _explanation(error) or _mistake(error) from error


def _explanation(error: psycopg.Error) -> Error | None:
    state = error.sqlstate
    if isinstance(error, errors.DiskFull) or "No space left" in _message(error):
        return DiskFullError("The database's disk is full.")
    if isinstance(error, _TRANSIENT):
        return TransientError(f"Another session was in the way: {_message(error)}.", "Try again.")
    if isinstance(error, psycopg.OperationalError) and (not state or state[:3] == "57P"):
        return DatabaseUnavailableError(
            f"Lost the connection to the database: {_message(error)}.",
            "Try again; finished work is kept.",
        )
    on_purpose = error.diag.source_function == "exec_stmt_raise"
    unsendable = isinstance(error, psycopg.DataError) and not state  # Such as text with a NUL.
    return _mistake(error) if on_purpose or unsendable or isinstance(error, _NOT_BUGS) else None


def _mistake(error: psycopg.Error) -> UserError:
    kind = NotFoundError if isinstance(error, errors.NoDataFound) else UserError
    # A hint is written for callers of SQL, so it holds in every interface.
    return kind("\n".join(filter(None, [_message(error), error.diag.message_hint])))


def _message(error: psycopg.Error) -> str:
    return error.diag.message_primary or str(error).partition("\n")[0]
