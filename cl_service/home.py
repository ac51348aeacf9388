"""The folder that holds the embedded database and the caches."""

import errno
import os
from pathlib import Path

import platformdirs

from cl_service.errors import DiskFullError, UserError


def private_folder(name: str) -> Path:
    """A folder under `CL_HOME` that only this user can enter, made if need be."""
    home = os.environ.get("CL_HOME") or platformdirs.user_data_dir("conceptlearner")
    folder = Path(home).expanduser().resolve() / name
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise DiskFullError(f"Cannot make {folder}: the disk is full.") from None
        raise UserError(
            f"Cannot make {folder}: {error.strerror}.",
            "Set CL_HOME to a folder that you can write.",
        ) from None
    return folder
