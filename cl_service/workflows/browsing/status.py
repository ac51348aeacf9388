"""How the collections stand, what is running, and which files failed."""

from dataclasses import dataclass
from datetime import datetime

from cl_service.store import collections
from cl_service.store.database import Database, Record
from cl_service.store.ingest import images
from cl_service.store.jobs import jobs
from cl_service.workflows import pipeline

_JOBS = 6


@dataclass(frozen=True)
class Counts:
    collection: str
    encoder: str
    images: int
    ready: int
    pending: int
    failed: int
    missing: int
    concepts: int


@dataclass(frozen=True)
class JobStatus:
    job_id: int
    kind: str
    state: str
    step: str | None
    """What it is doing, while it runs."""
    done: int
    total: int
    unit: str | None
    error: str | None
    started_at: datetime


@dataclass(frozen=True)
class Status:
    collections: list[Counts]
    jobs: list[JobStatus]
    """The latest of the collection that was asked for."""


@dataclass(frozen=True)
class Failure:
    image_id: int
    key: str
    path: str | None
    error: str | None


@dataclass(frozen=True)
class Failures:
    files: list[Failure]
    next: int | None


def collection_names(database: Database) -> list[str]:
    return collections.names(database)


def describe(database: Database, collection: str) -> Status:
    return Status(
        [Counts(*row) for row in collections.overview(database)],
        [_job(row) for row in jobs.overview(database, collection, _JOBS)],
    )


def failures(database: Database, collection: str, start: int, count: int) -> Failures:
    end = start + count
    rows = images.failures(database, collection, end + 1)
    files = [Failure(row.image_id, row.key, row.path, row.error) for row in rows[start:end]]
    return Failures(files, end if len(rows) > end else None)


def _job(row: Record) -> JobStatus:
    step = pipeline.named(row.step).title if row.step and row.state == "running" else None
    return JobStatus(
        row.job_id,
        row.kind,
        row.state,
        step,
        row.done,
        row.total,
        row.unit,
        row.error,
        row.started_at,
    )
