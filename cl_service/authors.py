"""Who is speaking, for the record."""

import getpass
import os
from contextvars import ContextVar

visitor: ContextVar[str | None] = ContextVar("visitor")
"""Set while a browser's request is served: the name that its user gave, if any."""


def current_author() -> str | None:
    """The visitor, else `CL_AUTHOR`, else the login name."""
    return visitor.get(_local_user())


def _local_user() -> str | None:
    try:
        return os.environ.get("CL_AUTHOR") or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return None
