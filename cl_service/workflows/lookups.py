"""What a user means by an image."""

import operator
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias

from cl_service.errors import NotFoundError, UserError
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.ingest import images

if TYPE_CHECKING:
    from cl_service.arrays import Floats

# An image id, a key, a file, or a file's content.
ImageLike: TypeAlias = SupportsIndex | str | os.PathLike[str] | bytes


def identify(database: Database, collection: CollectionRecord, image: ImageLike) -> int | bytes:
    """The id of the collection's image (for a key, its first), or else the file's content."""
    if isinstance(image, bytes):
        return image
    if not isinstance(image, str | os.PathLike):
        images.require_unambiguous(database, collection.collection_id, [image])
        return operator.index(image)
    if isinstance(image, str) and (
        ids := images.with_key(database, collection.collection_id, image)
    ):
        return ids[0]
    path = os.path.abspath(Path(image).expanduser())  # noqa: PTH100 (as ingest, without resolving)
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an overlong name)
        raise NotFoundError(
            f"{os.fspath(image)!r} is neither a key in {collection.name!r} nor a file."
        )
    from cl_service.vision.files import digest, read_file

    data = read_file(path)
    return images.with_file(database, collection.collection_id, path, digest(data)) or data


def by_image_id(
    database: Database, collection: CollectionRecord, verdicts: Mapping[Any, bool | None]
) -> dict[int, bool | None]:
    """Verdicts that are given by id or by key. A key stands for all its images."""
    numbers = [image for image in verdicts if not isinstance(image, str)]
    images.require_unambiguous(database, collection.collection_id, numbers)
    by_id: dict[int, bool | None] = {}
    for image, verdict in verdicts.items():
        if not isinstance(image, str):
            by_id[operator.index(image)] = verdict
        elif ids := images.with_key(database, collection.collection_id, image):
            by_id |= dict.fromkeys(ids, verdict)
        else:
            raise NotFoundError(f"The collection {collection.name!r} has no key {image!r}.")
    return by_id


def resolve(database: Database, collection: CollectionRecord, image: ImageLike) -> "int | Floats":
    """The id of the collection's image, or else the unit vector of a file from outside."""
    found = identify(database, collection, image)
    if isinstance(found, int):
        return found
    from cl_service.vision.unreadable import UnreadableImage
    from cl_service.workflows import encoders

    try:
        return encoders.embed_file(collection, found)
    except UnreadableImage as error:
        what = "the file" if isinstance(image, bytes) else image
        raise UserError(f"Cannot read {what}. {error}") from None
