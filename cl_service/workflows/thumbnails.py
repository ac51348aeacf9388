"""Upright JPEG previews of images, cached on disk until their files change."""

import hashlib
from pathlib import Path

from cl_service.errors import NotFoundError, UserError
from cl_service.files import written_whole
from cl_service.home import private_folder
from cl_service.store import images
from cl_service.store.database import Database
from cl_service.vision.decoding import thumbnail
from cl_service.vision.files import is_remote, read_file


def preview(database: Database, image_id: int, side: int) -> bytes | None:
    """A JPEG that fits a square of `side` pixels, or None if the file cannot be had or read."""
    location = images.location(database, image_id)
    if location is None:
        if images.get(database, image_id) is None:
            raise NotFoundError(f"There is no image {image_id}.")
        return None
    try:
        cached = _cache_file(location, side)
        if cached.exists():
            return cached.read_bytes()
        jpeg = thumbnail(read_file(location), side)
    except (OSError, UserError):
        return None
    cached.parent.mkdir(parents=True, exist_ok=True)
    with written_whole(cached, replace=True) as partial:
        partial.write_bytes(jpeg)
    return jpeg


def _cache_file(location: str, side: int) -> Path:
    status = None if is_remote(location) else Path(location).stat()
    version = status and (status.st_size, status.st_mtime_ns)
    name = hashlib.sha256(repr((location, version, side)).encode()).hexdigest()[:32]
    return private_folder("cache") / "thumbnails" / name[:2] / f"{name}.jpg"
