"""Letting one collection's concepts answer for another."""

from cl_service.errors import UserError
from cl_service.progress import Progress
from cl_service.store import collections
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.ingest import images
from cl_service.store.training import concepts
from cl_service.workflows.training import scoring


def apply(
    database: Database, target: CollectionRecord, source: CollectionRecord, progress: Progress
) -> int:
    """Score `target` with `source`'s concepts, now and whenever either changes. Counts them."""
    _require_two(target, source)
    with collections.writing(database, target.collection_id, source.collection_id):
        collections.require_same_encoder(database, target.collection_id, source.name)
        scorers = concepts.detectors(database, source.collection_id)
        if not scorers:
            raise UserError(f"The collection {source.name!r} has no concepts. Train it first.")
        if collections.add_source(database, target.collection_id, source.collection_id):
            with progress.bar("Scoring", len(scorers), "concepts") as advance:
                scoring.rescore(database, target.collection_id, scorers, advance)
    images.refresh_statistics(database, "matches", "answers")
    return len(scorers)


def unapply(database: Database, target: CollectionRecord, source: CollectionRecord) -> None:
    _require_two(target, source)
    with collections.writing(database, target.collection_id, source.collection_id):
        collections.drop_source(database, target.collection_id, source.collection_id)


def _require_two(target: CollectionRecord, source: CollectionRecord) -> None:
    if target.collection_id == source.collection_id:
        raise UserError(
            f"{source.name!r} is on both sides. Name the collection to be scored with --collection."
        )
