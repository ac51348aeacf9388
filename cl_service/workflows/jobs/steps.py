"""What a step of a job is. A step is split into tasks, which may run in any process."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from cl_service.progress import Advance, Progress
from cl_service.store import collections
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database

if TYPE_CHECKING:
    from cl_service.vision.files import FileReader

Payload = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """What a step works on."""

    database: Database
    collection_id: int
    options: dict[str, Any]
    progress: Progress

    @property
    def collection(self) -> CollectionRecord:
        """The collection as it is now."""
        return collections.get(self.database, self.collection_id)

    @property
    def files(self) -> "FileReader":
        from cl_service.vision.files import FileReader

        return FileReader(self.options.get("allow_private_hosts", False))


@dataclass(frozen=True)
class Step:
    name: str
    """What a stored job, and `cl.jobs`, call it."""
    title: str
    unit: str
    queue: Literal["cpu", "gpu", "either"]
    """`either` is the job's option `queue`, by default `cpu`."""
    plan: Callable[[Job], Iterable[tuple[Payload, int]]]
    """Derives from the data what is left to do: each task's JSON payload, and its size in units."""
    run: Callable[[Job, Payload, Advance], None]
    """Does one task and commits. Running it again, even at the same time, changes nothing."""

    def queue_for(self, options: dict[str, Any]) -> str:
        return (options.get("queue") or "cpu") if self.queue == "either" else self.queue
