"""Who is speaking, for the record."""

import getpass
import os


def current_author() -> str | None:
    """`CL_AUTHOR`, else the login name."""
    try:
        return os.environ.get("CL_AUTHOR") or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return None
