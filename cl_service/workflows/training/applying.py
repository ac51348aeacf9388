"""Letting one collection's concepts answer for another."""

from cl_service.errors import UserError
from cl_service.progress import Progress
from cl_service.store import collections
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.ingest import images
from cl_service.store.training import applied, concepts
from cl_service.store.vectors import matrix
from cl_service.workflows import encoders
from cl_service.workflows.training import scoring


def apply(
    database: Database, target: CollectionRecord, source: CollectionRecord, progress: Progress
) -> int:
    """Score `target` with `source`'s concepts, now and whenever either changes. Counts them."""
    _require_two(target, source)
    with collections.writing(database, target.collection_id, source.collection_id):
        require_same_space(database, target, source)
        scorers = concepts.detectors(database, source.collection_id)
        if not scorers:
            raise UserError(f"The collection {source.name!r} has no concepts.", "Train it first.")
        applied.forget(database, target.collection_id, source.collection_id)
        if collections.add_source(database, target.collection_id, source.collection_id):
            with progress.bar("Scoring", len(scorers), "concepts") as advance:
                scoring.rescore(database, target.collection_id, scorers, advance)
    images.refresh_statistics(database, "matches", "applied_collections")
    return len(scorers)


def unapply(database: Database, target: CollectionRecord, source: CollectionRecord) -> None:
    _require_two(target, source)
    with collections.writing(database, target.collection_id, source.collection_id):
        applied.forget(database, target.collection_id, source.collection_id)
        collections.drop_source(database, target.collection_id, source.collection_id)


def require_same_space(database: Database, one: CollectionRecord, other: CollectionRecord) -> None:
    """Check that both have one encoder. Where neither's has a name, the vectors must show it."""
    if one.encoder == other.encoder and one.encoder["name"] == encoders.UNNAMED:
        from cl_service.learning.spaces import share_a_space

        both = (matrix.load(database, each.collection_id).vectors for each in (one, other))
        if one.collection_id != other.collection_id and not share_a_space(*both):
            raise UserError(
                f"The embeddings of {one.name!r} and {other.name!r} are equally wide, but do not "
                "look as if one model had made them.",
                "If one did, ingest both with its name as --encoder.",
            )
    else:
        collections.require_same_encoder(database, one.collection_id, other.name)


def _require_two(target: CollectionRecord, source: CollectionRecord) -> None:
    if target.collection_id == source.collection_id:
        raise UserError(
            f"{source.name!r} is on both sides.",
            "Name the collection to be scored with --collection.",
        )
