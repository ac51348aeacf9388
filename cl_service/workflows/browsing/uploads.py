"""Pictures from outside a collection, kept so that a search can be reloaded or taught from."""

import threading
from pathlib import Path

from cl_service.errors import NotFoundError
from cl_service.files import written_whole
from cl_service.home import private_folder
from cl_service.vision.decoding import decode, thumbnail
from cl_service.vision.files import digest
from cl_service.vision.unreadable import UnreadableImage

ID_PATTERN = "^[0-9a-f]{32}$"
KEPT = 20

_keeping = threading.Lock()


def keep(content: bytes) -> str:
    """Store an image file in place of the oldest, and return its id."""
    try:
        decode(content, 1)
    except UnreadableImage as error:
        raise error.about("Cannot read the file.") from None
    upload_id = digest(content).hex()
    with _keeping:
        _folder().mkdir(exist_ok=True)
        with written_whole(_folder() / upload_id, replace=True) as partial:
            partial.write_bytes(content)
        newest_first = sorted(_folder().glob("[!.]*"), key=lambda file: -file.stat().st_mtime_ns)
        for old in newest_first[KEPT:]:
            old.unlink(missing_ok=True)
    return upload_id


def read(upload_id: str) -> bytes:
    try:
        return (_folder() / bytes.fromhex(upload_id).hex()).read_bytes()
    except FileNotFoundError:
        raise NotFoundError("That picture is no longer kept. Drop the file again.") from None


def preview(upload_id: str, side: int) -> bytes:
    return thumbnail(read(upload_id), side)


def _folder() -> Path:
    return private_folder("cache") / "uploads"
