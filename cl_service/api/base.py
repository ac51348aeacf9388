"""What the parts of a service, and the parts of a collection, share."""

from collections.abc import Sequence

from cl_service.progress import Progress
from cl_service.store import collections, lookups
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database


class ServicePart:
    database: Database
    progress: Progress

    def _finish_upgrade(self) -> None:
        """Do the part of an upgrade that takes a dictionary, and so cannot be a migration."""
        for collection_id in lookups.with_outdated_stems(self.database):
            from cl_service.workflows.training import respelling

            respelling.respell(self.database, collection_id)


class CollectionPart:
    def __init__(self, database: Database, name: str, progress: Progress) -> None:
        self.database = database
        self.name = name
        self.progress = progress

    @property
    def record(self) -> CollectionRecord:
        """The collection as it is stored now."""
        return collections.named(self.database, self.name)


def listed(names: Sequence[str]) -> list[str]:
    """One name given in place of a list is that name, not its letters."""
    return [names] if isinstance(names, str) else list(names)
