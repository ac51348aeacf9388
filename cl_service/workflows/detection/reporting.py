"""The boxes of the images that a user names, as rows and as annotated pictures."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from cl_service.errors import UserError
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Record, Rows
from cl_service.store.ingest import images
from cl_service.store.training import detections
from cl_service.store.vectors import embeddings
from cl_service.vision.unreadable import UnreadableImage
from cl_service.workflows.detection.searching import Search
from cl_service.workflows.jobs.steps import Job
from cl_service.workflows.lookups import ImageLike, identify

# A suffix of our own, so that drawing into a folder of photos overwrites none of them.
_SUFFIX = ".boxes.jpg"
_MAX_STEM_BYTES = 200


def report(
    search: Search, named: Sequence[ImageLike], min_score: float, k: int | None, folder: Path | None
) -> Rows:
    """Search the named images, or all. The collection's come first, then files from outside."""
    image_ids, outside = _split_by_origin(search.database, search.collection, named)
    album = folder and _Album(folder)
    rows = Rows(detections.COLUMNS)
    if image_ids or not named:
        found = search.in_collection(image_ids or None, min_score, k)
        rows += Rows(detections.COLUMNS, (row[:-1] for row in found))
        if album:
            _draw_stored(search.job, album, image_ids, rows)
    if outside:
        with search.job.progress.bar("Finding boxes", len(outside), "files") as advance:
            for image in outside:
                key = "" if isinstance(image, bytes) else image
                try:
                    data = image if isinstance(image, bytes) else search.job.files.read(key)
                    boxes = [box for box in search.in_file(key, data) if box.score >= min_score]
                    rows += boxes
                    if album:
                        album.add(key, data, boxes)
                except UnreadableImage as error:
                    failure = error.about(f"Cannot read {key or 'the file'}.")
                    if len(named) == 1:
                        raise failure from None
                    search.job.progress.note(str(failure))
                advance(1)
    return Rows(detections.COLUMNS, rows[:k])


def _split_by_origin(
    database: Database, collection: CollectionRecord, named: Iterable[ImageLike]
) -> tuple[list[int], list[str | bytes]]:
    """The ids of the collection's images (for a key, all of them), and the other files."""
    image_ids: set[int] = set()
    outside: list[str | bytes] = []
    for image in named:
        own = isinstance(image, str) and images.with_key(database, collection.collection_id, image)
        if own:
            image_ids.update(own)
        elif isinstance(found := identify(database, collection, image), int):
            image_ids.add(found)
        else:
            # A path is read again later, so that many files do not fill the memory.
            outside.append(os.fspath(image) if isinstance(image, str | os.PathLike) else found)
    images.require_in(database, collection.collection_id, list(image_ids))
    if image_ids and not outside and not embeddings.of_images(database, list(image_ids)):
        raise UserError(
            "The image has no embedding.", "Run `extract`, or see `status` for its error."
        )
    return sorted(image_ids), outside


def _draw_stored(job: Job, album: "_Album", named_ids: list[int], rows: Rows) -> None:
    """Draw the images that have boxes, and those that were asked for by name."""
    by_image: dict[int, list[Record]] = {image_id: [] for image_id in named_ids}
    for row in rows:
        by_image.setdefault(row.image_id, []).append(row)
    with job.progress.bar("Drawing", len(by_image), "images") as advance:
        for image_id, boxes in by_image.items():
            key = images.get(job.database, image_id).key
            try:
                album.add(key, job.files.read(images.location(job.database, image_id) or ""), boxes)
            except UnreadableImage as error:
                job.progress.note(f"Cannot draw {key!r}. {error}")
            advance(1)


class _Album:
    """A folder of annotated pictures, each named after its key."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names: set[str] = set()
        with self._writing():
            folder.mkdir(parents=True, exist_ok=True)

    def add(self, key: str, data: bytes, rows: Sequence[Record]) -> None:
        from cl_service.vision.drawing import draw_boxes

        image = draw_boxes(data, [(r.concept, r.score, (r.x1, r.y1, r.x2, r.y2)) for r in rows])
        with self._writing():
            image.save(self._folder / f"{self._new_name(key)}{_SUFFIX}", quality=90)

    def _new_name(self, key: str) -> str:
        """A safe, unused file name for a key, which may be any text or a path."""
        bare = re.sub(r"\.[a-zA-Z]{3,4}$", "", PurePosixPath(key).name)
        plain = re.sub(r"[^\w.-]+", "_", bare).strip("._")
        stem = plain.encode()[:_MAX_STEM_BYTES].decode(errors="ignore") or "image"
        names = itertools.chain([stem], (f"{stem}-{repeat}" for repeat in itertools.count(2)))
        name = next(name for name in names if name.casefold() not in self._names)
        self._names.add(name.casefold())
        return name

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(f"Cannot write into {self._folder}: {error.strerror}.") from error
