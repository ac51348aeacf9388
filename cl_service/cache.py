"""Files under `CL_HOME/cache`, which anybody may delete or damage at any time."""

import os
import shutil
import time
from pathlib import Path

from cl_service.home import private_folder


def folder(*names: str) -> Path:
    """A folder of the cache, made if need be, also in the place of a file."""
    path = private_folder("cache")
    for name in names:
        path /= name
        if path.is_file():
            path.unlink(missing_ok=True)
        path.mkdir(exist_ok=True)
    return path


def remove(path: Path) -> None:
    """Delete whatever is there."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def seal(file: Path) -> None:
    """Record that a file is finished, so that `is_intact` need not read it."""
    with file.open("rb") as written:  # A power cut must not leave a sealed file of zeros.
        os.fsync(written.fileno())
    # Backdated, so that a write shows even within one tick of the file system's clock.
    os.utime(file, (time.time(), time.time() - 10))
    remove(_seal_of(file))
    _seal_of(file).write_bytes(_state(file))


def is_intact(file: Path) -> bool:
    """Whether the file is there, and nothing has written to it or replaced it since `seal`."""
    try:
        return _seal_of(file).read_bytes() == _state(file)
    except OSError:
        return False


def _seal_of(file: Path) -> Path:
    return file.with_name(f"{file.name}.seal")


def _state(file: Path) -> bytes:
    status = file.stat()
    return f"{file.name} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}".encode()
