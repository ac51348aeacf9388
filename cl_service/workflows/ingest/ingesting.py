"""One run of `ingest`: which sources it reads, with which options, and for which encoder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cl_service.arrays import Floats
from cl_service.errors import UserError
from cl_service.progress import Progress
from cl_service.sources import notes
from cl_service.sources.options import Frame, SourceOptions
from cl_service.sources.source import Source, open_source
from cl_service.sources.tables.chunks import Table
from cl_service.sources.tables.frames import arrow_table, open_frame
from cl_service.store import collections
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.exchange import queries
from cl_service.store.ingest import images, sources
from cl_service.workflows import encoders
from cl_service.workflows.ingest import (
    changing_encoder,
    matching,
    origins,
    ready_embeddings,
    syncing,
)
from cl_service.workflows.ingest.syncing import Changes, IngestReport

_LONGEST_COLLECTION_NAME = 200


@dataclass(frozen=True)
class Request:
    """Each field is the command-line option of the same name."""

    source: Path | Frame | None
    """None, without a query, stands for all the sources that the collection has."""
    options: dict[str, Any] = field(default_factory=dict)
    """The fields of `SourceOptions` that were given. They add to those that are remembered."""
    embeddings: Path | Floats | None = None
    encoder: str | None = None
    change_encoder: bool = False
    changes: Changes = field(default_factory=Changes)
    allow_private_hosts: bool = False
    yes: bool = False
    query: str | None = None
    source_url: str | None = field(default=None, repr=False)


def ingest(database: Database, name: str, request: Request, progress: Progress) -> IngestReport:
    """Sync a collection with a source, or with all of its sources: all or nothing."""
    if request.source is not None and (request.query is not None or request.source_url):
        raise UserError("The rows come from a source or from a query, not from both.")
    existing = collections.find(database, name)
    with database.transaction():
        if request.source is None and request.query is None:
            report = _read_all(database, collections.named(database, name), request, progress)
        else:
            report = _read(database, name, _origin(database, name, request), request, progress)
    if request.changes.dry_run:
        return report
    if report.added + report.moved + report.relabelled > (existing.images if existing else 0) // 10:
        images.refresh_statistics(
            database, "images", "embeddings", "collections", "applied_collections"
        )
    return report


class _Undo(Exception):
    pass


@contextmanager
def undone(database: Database) -> Iterator[None]:
    """A transaction that is always rolled back."""
    with suppress(_Undo), database.transaction():
        yield
        raise _Undo


def trusts_private_hosts(database: Database, collection_id: int) -> bool:
    """Whether every source of the collection was last given `allow_private_hosts`."""
    known = sources.of_collection(database, collection_id)
    return all(source.settings.get("allow_private_hosts") for source in known)


def _origin(database: Database, name: str, request: Request) -> str:
    if request.query is not None:
        known = sources.of_named(database, name)
        return origins.of_query(known, request.query, request.source_url, request.changes.add)
    return origins.absolute(request.source) if isinstance(request.source, Path) else origins.FRAME


def _read_all(
    database: Database, collection: CollectionRecord, request: Request, progress: Progress
) -> IngestReport:
    if request.options or request.embeddings is not None:
        raise UserError("Options for reading a source need that source.", "Name it as well.")
    total = IngestReport()
    known = sources.of_collection(database, collection.collection_id)
    # A URL given without a query brings the password of a remembered one.
    url = request.source_url
    if url and not any(origins.is_query_on(record, url) for record in known):
        raise UserError("The collection has no query on that database.", "Give one with --query.")
    called_off = request.encoder and _is_called(collection.encoder, request.encoder)
    changing = bool(collection.next_encoder and not called_off)
    for record in known:
        origin, settings = record.origin, record.settings
        if origin == origins.FRAME:
            continue
        if matching.is_gone(record.origin):
            if request.changes.allow_missing:
                total.missing += sources.mark_missing(database, record.source_id)
            elif sources.has_images(database, record.source_id) and not settings.get("add"):
                raise UserError(
                    f"The source {origin} is not there any more. Nothing was changed.",
                    "If it has moved, name its new place. If it is gone, add --allow-missing.",
                )
            continue
        if record.options is None and not Path(origin).is_dir():
            raise UserError(
                f"{origin} was last read by a release that did not record its options.",
                "Name it once more, with the options that it needs.",
            )
        file = None if request.change_encoder else settings.get(_embeddings_setting(changing))
        again = replace(
            request,
            source=None if "query" in settings else Path(origin),
            query=settings.get("query"),
            source_url=url
            if url and origins.is_query_on(record, url)
            else settings.get("source_url"),
            embeddings=file and Path(file),
            changes=replace(request.changes, add=request.changes.add or settings.get("add", False)),
            allow_private_hosts=settings.get("allow_private_hosts", False),
        )
        progress.note(f"Source: {origin}")
        total.include(_read(database, collection.name, origin, again, progress))
    return total


def _read(
    database: Database, name: str, origin: str, request: Request, progress: Progress
) -> IngestReport:
    known = sources.of_named(database, name)
    options = origins.remembered_options(known, origin) | request.options
    earlier = origins.find(known, origin)
    folder = Path((earlier.settings.get("folder") if earlier else None) or Path.cwd())
    source = open_source(
        _rows(database, request),
        source_options(options),
        request.embeddings is not None,
        origin,
        folder,
    )
    for line in notes.before_reading(source):
        progress.note(line)
    vectors = _ready_vectors(source, request.embeddings)
    width = None if vectors is None else vectors.shape[1]
    collection_id = _find_or_create(database, name, request, width, progress).collection_id
    with collections.writing(database, *collections.targets_of(database, collection_id)):
        before = origins.find(sources.of_named(database, name), source.origin)
        settings = dict(before.settings) if before else {}
        if _set_encoder(
            database, collections.get(database, collection_id), request, width, progress
        ):
            sources.forget_next_embeddings(database, collection_id)
            settings.pop("next_embeddings", None)
        collection = collections.get(database, collection_id)
        if vectors is not None:
            ready_embeddings.check_width(vectors, collection.next_encoder or collection.encoder)
            is_file = isinstance(request.embeddings, Path)
            file = origins.absolute(request.embeddings) if is_file else None
            if settings.get("embeddings") == file:  # It may now hold another encoder's vectors.
                settings["embeddings"] = None
            settings[_embeddings_setting(bool(collection.next_encoder))] = file
        changes, former = request.changes, origins.former(known, origin)
        added_before = bool(former and former.settings.get("add"))
        settings["add"] = changes.add or (added_before and not changes.allow_missing)
        settings["allow_private_hosts"] = request.allow_private_hosts
        if request.query is not None:
            url = request.source_url and queries.without_password(request.source_url)
            settings |= {"query": request.query, "source_url": url, "folder": str(folder)}
        record = sources.remember(
            database,
            collection_id,
            source.origin,
            keyed=before.keyed if before else source.keyed,
            options=json.loads(json.dumps(options, default=origins.absolute)),
            settings=settings,
            keeps_keys=bool(before and before.keeps_keys and not options.get("key")),
        )
        changes = replace(changes, add=settings["add"])
        return syncing.sync(database, collection, record, source, vectors, changes, progress)


def _embeddings_setting(changing: bool) -> str:
    """Where a source's file is remembered. The next encoder's counts only once that is in use."""
    return "next_embeddings" if changing else "embeddings"


def _rows(database: Database, request: Request) -> Path | Table:
    if request.query is not None:
        return arrow_table(*queries.run(request.source_url or database.url, request.query))
    return request.source if isinstance(request.source, Path) else open_frame(request.source)


def source_options(options: dict[str, Any]) -> SourceOptions:
    """From the options as a caller gives them, or as they are stored."""
    typed = dict(options)
    for name in {"tags", "caption"} & set(typed):
        listed = typed[name].split(",") if isinstance(typed[name], str) else typed[name]
        typed[name] = tuple(filter(None, listed))
    return SourceOptions(**typed)


def _ready_vectors(source: Source, given: Path | Floats | None) -> Floats | None:
    if given is not None:
        if source.is_folder:
            raise UserError(
                "Ready embeddings need a manifest, whose rows say which vector is whose."
            )
        return ready_embeddings.from_matrix(given)
    if "embedding" in source.columns:
        return ready_embeddings.from_column(source.batches())
    if "image" not in source.columns:
        raise UserError(
            f"{source.origin} has no column of image files.",
            "Name it with --image, or give --embeddings.",
        )
    return None


def _find_or_create(
    database: Database, name: str, request: Request, width: int | None, progress: Progress
) -> CollectionRecord:
    if found := collections.find(database, name):
        return found
    if not name.strip() or not name.isprintable() or len(name) > _LONGEST_COLLECTION_NAME:
        raise UserError(
            f"A collection's name is 1 to {_LONGEST_COLLECTION_NAME} printable characters."
        )
    if request.changes.dry_run and not request.encoder and width is None:
        # A look at the rows should not have to download the default model's description.
        return collections.create(database, name, encoders.choose(None, 1, Progress()))
    return collections.create(database, name, encoders.choose(request.encoder, width, progress))


def _set_encoder(
    database: Database,
    collection: CollectionRecord,
    request: Request,
    width: int | None,
    progress: Progress,
) -> bool:
    """Begin or call off a change of encoder, as the request asks. True if one begins."""
    name, current, upcoming = request.encoder, collection.encoder, collection.next_encoder
    if name is None:
        unnamed = current["name"] == encoders.UNNAMED and width is not None
        if upcoming or not (request.change_encoder and unnamed and collection.images):
            return False
    elif _is_called(current, name):
        collections.update(database, collection.collection_id, next_encoder=None)
        return False
    elif upcoming and _is_called(upcoming, name):
        return False
    encoder = encoders.choose(name, width, progress)
    if not request.change_encoder:
        raise UserError(
            f"The collection {collection.name!r} uses the encoder {current['name']}.",
            f"Add --change-encoder to embed it anew with {encoder['name']}, keeping its labels "
            "and what was taught, or use another --collection.",
        )
    changing_encoder.begin(database, collection, encoder, request.yes)
    return True


def _is_called(encoder: dict[str, Any], name: str) -> bool:
    return encoder["name"] in (name, str(Path(name).expanduser().resolve()))
