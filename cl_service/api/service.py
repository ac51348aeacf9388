"""One database, with its collections."""

import sys
from typing import Self

from cl_service.api.collection import Collection
from cl_service.api.exchange import ServiceExchange
from cl_service.api.maintenance import Maintenance
from cl_service.api.monitoring import Monitoring
from cl_service.progress import Progress
from cl_service.store import collections
from cl_service.store.database import Parameters, Rows
from cl_service.store.ingest import images
from cl_service.store.server import installation
from cl_service.store.sql_errors import user_sql
from cl_service.terminal import TerminalProgress


class Service(ServiceExchange, Maintenance, Monitoring):
    """What `cl_service.connect` returns. Threads may share it: each gets a connection."""

    def __init__(self, url: str | None = None, progress: Progress | None = None) -> None:
        self.database = installation.open_database(url, progress.note if progress else None)
        self.progress = progress or (TerminalProgress() if sys.stderr.isatty() else Progress())
        self._finish_upgrade()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections. The embedded server stays up."""
        self.database.close()

    @property
    def url(self) -> str:
        """A libpq URL for psql, psycopg or pandas."""
        return self.database.url

    def collection(self, name: str = "default") -> Collection:
        """A collection by name. One that does not exist is made by its first ingest."""
        return Collection(self.database, name, self.progress)

    def collections(self) -> Rows:
        """Every collection, with its encoder and its counts of images and concepts."""
        return collections.overview(self.database)

    def failures(self, collection: str | None = None, k: int | None = None) -> Rows:
        """The images that could not be embedded, each with its `error`."""
        return images.failures(self.database, collection, k)

    def sql(self, query: str, parameters: Parameters = None) -> Rows:
        """Run SQL and return its records. Parameters go in as `%s` or `%(name)s`."""
        with user_sql():
            return self.database.rows(query, parameters)
