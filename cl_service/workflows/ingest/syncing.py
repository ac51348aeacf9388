"""Taking in a folder or a manifest, and noticing what has changed since the last time."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from cl_service.arrays import Floats
from cl_service.errors import UserError
from cl_service.progress import Advance, Progress
from cl_service.sources.options import SourceOptions
from cl_service.sources.problems import Problems
from cl_service.sources.source import Source, open_source
from cl_service.store import collections
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Rows
from cl_service.store.ingest import images, removal
from cl_service.store.ingest.sync import SourceFacts, Sync
from cl_service.workflows import encoders
from cl_service.workflows.ingest import ready_embeddings

_LONGEST_COLLECTION_NAME = 200


@dataclass(frozen=True)
class IngestReport:
    rows: int
    """The source's rows, bad ones included."""
    added: int
    moved: int
    changed: int
    """Files that look different, or have come back, and will be read again."""
    relabelled: int
    problems: Problems
    skipped: Counter[str]


@dataclass(frozen=True)
class Preview:
    columns: dict[str, list[str]]
    """The source's columns by the role that they were given."""
    sample: Rows
    rows: int
    problems: Problems
    skipped: Counter[str]


def preview(path: Path, options: SourceOptions, k: int = 5) -> Preview:
    """How a source would be read. Nothing is stored."""
    source = open_source(path, options)
    columns = ["key", "path", "tags", "caption"]
    sample: list[dict[str, Any]] = []
    for batch in source.batches():
        sample += batch.select(columns).slice(0, k - len(sample)).to_pylist()
    rows = Rows(columns, (row.values() for row in sample))
    return Preview(source.columns, rows, source.rows, source.problems, source.skipped)


def ingest(
    database: Database,
    name: str,
    path: Path,
    options: SourceOptions,
    *,
    embeddings: Path | Floats | None,
    encoder: str | None,
    change_encoder: bool,
    progress: Progress,
) -> IngestReport:
    """Sync a collection with a source, all or nothing. Nothing is ever removed here."""
    source = open_source(path, options)
    vectors = _ready_vectors(source, embeddings)
    width = None if vectors is None else vectors.shape[1]
    with database.transaction():
        collection = _find_or_create(database, name, encoder, width, progress)
        with collections.writing(
            database, *collections.targets_of(database, collection.collection_id)
        ):
            changing = bool(encoder) and not _is_encoder_of(collection, str(encoder))
            if changing:
                collection = _change_encoder(
                    database, collection, encoders.choose(encoder, width, progress), change_encoder
                )
            if vectors is not None:
                ready_embeddings.check_width(vectors, collection)
            report = _sync(database, collection.collection_id, source, vectors, progress)
            if changing:
                _require_files(database, collection.collection_id)
    if report.added + report.moved + report.relabelled > collection.images // 10:
        images.refresh_statistics(database, "images", "embeddings", "collections", "answers")
    return report


def _ready_vectors(source: Source, given: Path | Floats | None) -> Floats | None:
    if given is not None:
        if source.origin.is_dir():
            raise UserError("--embeddings needs a manifest, whose rows say which vector is whose.")
        return ready_embeddings.from_matrix(given)
    if "embedding" in source.columns:
        return ready_embeddings.from_column(source.batches())
    if "image" not in source.columns:
        raise UserError(
            f"{source.origin.name} has no column of image files. Name it with --image, or give "
            "--embeddings."
        )
    return None


def _find_or_create(
    database: Database, name: str, encoder: str | None, width: int | None, progress: Progress
) -> CollectionRecord:
    if found := collections.find(database, name):
        return found
    if not name.strip() or not name.isprintable() or len(name) > _LONGEST_COLLECTION_NAME:
        raise UserError(
            f"A collection's name is 1 to {_LONGEST_COLLECTION_NAME} printable characters."
        )
    return collections.create(database, name, encoders.choose(encoder, width, progress))


def _is_encoder_of(collection: CollectionRecord, name: str) -> bool:
    return collection.encoder["name"] in (name, str(Path(name).expanduser().resolve()))


def _change_encoder(
    database: Database, collection: CollectionRecord, encoder: dict[str, Any], allowed: bool
) -> CollectionRecord:
    if not allowed:
        raise UserError(
            f"The collection {collection.name!r} uses the encoder {collection.encoder['name']}. "
            f"Add --change-encoder to embed it anew with {encoder['name']}, keeping its labels "
            "and what was taught, or use another --collection."
        )
    removal.clear_embeddings(database, collection.collection_id)
    images.reset(database, collection.collection_id, "ready")
    collections.update(database, collection.collection_id, encoder=encoder)
    return collections.get(database, collection.collection_id)


def _require_files(database: Database, collection_id: int) -> None:
    """An embedding is not given up unless there is a file to make the new one from."""
    for run in images.runs(database, collection_id, "embedding", 100_000):
        for image in images.in_run(database, collection_id, "embedding", run.first, run.last):
            if not image.path or (image.path.startswith("/") and not _status(image.path)):
                raise UserError(
                    f"The image {image.key!r} has no file to embed anew, so the encoder stays. "
                    "Bring the files back, or remove the images that have none."
                )


def _sync(
    database: Database,
    collection_id: int,
    source: Source,
    vectors: Floats | None,
    progress: Progress,
) -> IngestReport:
    facts = SourceFacts(
        str(source.origin),
        source.keyed,
        source.has_tags,
        source.has_captions,
        source.columns.get("attributes", []),
        with_embeddings=vectors is not None,
    )
    sync = Sync(database, collection_id, facts)
    with progress.bar("Reading", unit="rows") as advance:
        if not sync.stage(_with_file_facts(source, vectors is None, advance)):
            why = "".join(f" ({place}: {reason})" for place, reason in source.problems.first[:1])
            raise UserError(f"{source.origin} has no usable image{why}. Nothing was changed.")
        if (
            vectors is not None
            and "embedding" not in source.columns
            and len(vectors) != source.rows
        ):
            raise UserError(
                f"There are {len(vectors):,} embeddings for the {source.rows:,} rows of "
                f"{source.origin.name}. They must agree, row by row. Nothing was changed."
            )
        if collections.get(database, collection_id).images:
            sync.pair_evident()
            sync.pair_moved(_find_moves(*sync.possible_moves(), source.keyed))
            sync.pair_rest([s.source_id for s in sync.former_sources() if not _status(s.origin)])
        counts = sync.update()
        added = sync.insert()
    if vectors is not None:
        owners = sync.images_of_rows()
        with progress.bar("Storing embeddings", len(owners), "images") as advance:
            ready_embeddings.store(database, collection_id, vectors, owners, advance)
    return IngestReport(source.rows, added, *counts, source.problems, source.skipped)  # type: ignore[call-arg]


def _with_file_facts(source: Source, look: bool, advance: Advance) -> Iterator[pa.RecordBatch]:
    """The source's batches, with each local file's `size` and `modified_ns` if we are to look."""
    for batch in source.batches():
        sizes = times = pa.nulls(len(batch), pa.int64())
        if look:
            found = [_status(path) for path in batch["path"].to_pylist()]
            sizes = pa.array([file and file.st_size for file in found], pa.int64())
            times = pa.array([file and file.st_mtime_ns for file in found], pa.int64())
        yield batch.append_column("size", sizes).append_column("modified_ns", times)
        advance(len(batch))


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)  # noqa: PTH116 (a Path for each of a million files is slow)
    except OSError:
        return None


def _find_moves(rows: Rows, strays: Rows, keyed: bool) -> dict[int, int]:
    """Which image each row's file is, judged by content.

    In a keyed source the keys must agree. Otherwise the name must, or the old file must be gone:
    a copy beside its original is an image of its own.
    """
    if not rows:
        return {}
    from cl_service.vision.files import digest, read_file

    candidates = defaultdict(list)
    for image in strays:
        gone = not keyed and not _status(image.path)
        candidates[image.size, image.key if keyed else None if gone else image.name].append(image)
    moves = {}
    for row in rows:
        near = candidates.get((row.size, row.key), [])
        far = candidates.get((row.size, None), [])
        if not near and not far:
            continue
        with suppress(UserError):
            content = digest(read_file(row.path))
            same = [
                image
                for image in near + far
                # A file that was never read has no digest, and its time has to do.
                if (
                    image.digest == content
                    if image.digest
                    else image.modified_ns == row.modified_ns
                )
            ]
            if same:
                image = max(same, key=lambda image: Path(image.name).name == Path(row.name).name)
                (near if image in near else far).remove(image)
                moves[row.row] = image.image_id
    return moves
