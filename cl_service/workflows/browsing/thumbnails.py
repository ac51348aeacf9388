"""Upright JPEG previews of images, cached on disk until their files change."""

import hashlib
from pathlib import Path

from cl_service.errors import NotFoundError, UserError
from cl_service.files import written_whole
from cl_service.home import private_folder
from cl_service.store.database import Database
from cl_service.store.ingest import images
from cl_service.vision.files import is_remote, read_file


def preview(database: Database, image_id: int, side: int) -> bytes | None:
    """A JPEG that fits a square of `side` pixels, or None if the file cannot be had or read."""
    from cl_service.vision.decoding import thumbnail

    location = images.location(database, image_id)
    if location is None:
        if images.get(database, image_id) is None:
            raise NotFoundError(f"There is no image {image_id}.")
        return None
    try:
        cached = _cache_file(image_id, location, side)
        if cached.exists():
            return cached.read_bytes()
        jpeg = thumbnail(read_file(location), side)
    except (OSError, UserError):
        return None
    cached.parent.mkdir(parents=True, exist_ok=True)
    with written_whole(cached, replace=True) as partial:
        partial.write_bytes(jpeg)
    return jpeg


def drop_orphans(database: Database) -> None:
    """Delete the previews of images that have been removed."""
    owners = {file: int(file.name.partition("-")[0]) for file in _folder().glob("*/[0-9]*-*.jpg")}
    kept = images.existing(database, list(set(owners.values())))
    for file, image_id in owners.items():
        if image_id not in kept:
            file.unlink(missing_ok=True)


def _cache_file(image_id: int, location: str, side: int) -> Path:
    status = None if is_remote(location) else Path(location).stat()
    version = status and (status.st_size, status.st_mtime_ns)
    digest = hashlib.sha256(repr((location, version, side)).encode()).hexdigest()[:32]
    return _folder() / digest[:2] / f"{image_id}-{digest}.jpg"


def _folder() -> Path:
    return private_folder("cache") / "thumbnails"
