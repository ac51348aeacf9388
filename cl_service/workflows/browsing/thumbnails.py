"""Upright JPEG previews of images, cached on disk until their files change."""

import hashlib
import re
import zlib
from contextlib import suppress
from pathlib import Path

from cl_service import cache, parquet_pictures
from cl_service.errors import NotFoundError, UserError
from cl_service.files import written_whole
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
        with suppress(OSError):
            jpeg = cached.read_bytes()
            if jpeg.endswith(_ending(cached, jpeg[:-10])):
                return jpeg
        jpeg = thumbnail(read_file(location), side)[:-2]
    except (OSError, UserError):
        return None
    jpeg += _ending(cached, jpeg)
    with suppress(OSError, UserError):  # A full disk is no reason to show no picture.
        cache.remove(cached)
        cache.folder("thumbnails", cached.parent.name)
        with written_whole(cached, replace=True) as partial:
            partial.write_bytes(jpeg)
    return jpeg


def _ending(file: Path, start: bytes) -> bytes:
    """A JPEG's last ten bytes: a comment that holds a checksum, and the end marker."""
    checksum = zlib.crc32(start, zlib.crc32(file.name.encode()))
    return b"\xff\xfe\x00\x06" + checksum.to_bytes(4) + b"\xff\xd9"


def drop_orphans(database: Database) -> None:
    """Delete the previews of images that have been removed."""
    names = ((file, re.match(r"\d{1,18}(?=-)", file.name)) for file in _folder().glob("*/*.jpg"))
    owners = {file: int(found[0]) for file, found in names if found}
    kept = images.existing(database, list(set(owners.values())))
    for file, image_id in owners.items():
        if image_id not in kept:
            cache.remove(file)


def _cache_file(image_id: int, location: str, side: int) -> Path:
    status = None if is_remote(location) else Path(parquet_pictures.file_of(location)).stat()
    version = status and (status.st_size, status.st_mtime_ns)
    digest = hashlib.sha256(repr((location, version, side)).encode()).hexdigest()[:32]
    return _folder() / digest[:2] / f"{image_id}-{digest}.jpg"


def _folder() -> Path:
    return cache.folder("thumbnails")
