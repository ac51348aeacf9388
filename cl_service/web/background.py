"""Long work that a page starts, and that any page may watch."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request

from cl_service.api.collection import Collection
from cl_service.errors import ConflictError, Error
from cl_service.store.database import Database
from cl_service.workflows.browsing.notes import Notes


@dataclass
class Work:
    title: str
    request: object
    """Tells a request that was sent twice from another."""
    origin: str
    result: str
    """The addresses of the page that started it, and of the one that shows what was done."""
    notes: Notes = field(default_factory=Notes)
    running: bool = True
    error: str = ""


class Background:
    """The latest work on each collection, which runs in a thread of its own."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.latest: dict[str, Work] = {}
        self._starting = threading.Lock()

    def start(self, collection: str, work: Work, action: Callable[[Collection], object]) -> None:
        def run() -> None:
            try:
                action(Collection(self._database, collection, work.notes))
            except Error as error:
                work.error = error.cause
            except Exception:
                logging.getLogger(__name__).exception("%s failed.", work.title)
                work.error = "Something went wrong. The server's log has the details."
            finally:
                work.running = False

        with self._starting:
            earlier = self.latest.get(collection)
            if earlier and earlier.running:
                if earlier.request == work.request:
                    return
                raise ConflictError(f"{earlier.title} is still under way. Try again after it.")
            self.latest[collection] = work
            # A daemon, so that the server stops when told to. Starting the work again resumes it.
            threading.Thread(target=run, daemon=True).start()


async def _background(request: Request) -> Background:
    background: Background = request.app.state.background
    return background


InBackground = Annotated[Background, Depends(_background)]
