"""Removing images and collections, after saying what would go with them."""

from collections.abc import Sequence

from cl_service.errors import ConfirmationError, NotFoundError
from cl_service.store import collections
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.ingest import images, removal
from cl_service.store.judging import judgements
from cl_service.workflows.browsing import thumbnails
from cl_service.workflows.training.curation import described


def remove_images(
    database: Database, collection: CollectionRecord, keys: Sequence[str], missing: bool, yes: bool
) -> int:
    ids = removal.missing_images(database, collection.collection_id) if missing else []
    unseen = len(ids)
    for key in keys:
        if not (found := images.with_key(database, collection.collection_id, key)):
            raise NotFoundError(f"The collection {collection.name!r} has no key {key!r}.")
        ids += found
    judged = 0 if yes else judgements.count_on(database, ids)
    if judged or (unseen and not yes):
        aside = f" Their judgements ({judged:,}) are set aside until the pictures come back."
        raise ConfirmationError(
            f"This removes {len(set(ids)):,} of the images of {collection.name!r}."
            + aside * bool(judged)
        )
    removed = removal.remove_images(database, collection.collection_id, ids)
    thumbnails.drop_orphans(database)
    return removed


def remove_collection(database: Database, collection: CollectionRecord, yes: bool | None) -> None:
    """With `yes` None, only another collection's loss is a reason to stop."""
    counts = judgements.counts(database, collection.collection_id)
    targets = collections.targets_of(database, collection.collection_id)
    others = {collections.get(database, target).name for target in targets}.union(counts)
    others.remove(collection.name)
    if not yes and (others or yes is False):
        losses = [f"This removes {collection.name!r}, with its {collection.images:,} images."]
        if others:
            losses.append(
                f"Its concepts stop answering for {', '.join(map(repr, sorted(others)))}."
            )
        if counts:
            losses.append(f"Judgements are deleted: {described(counts)}.")
        raise ConfirmationError(" ".join(losses))
    removal.remove_collection(database, collection.collection_id)
    thumbnails.drop_orphans(database)
