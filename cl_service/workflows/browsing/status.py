"""The status page: each collection's counts, the latest jobs, and the files that failed."""

from dataclasses import dataclass
from datetime import datetime

from cl_schema.addresses import without_secrets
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


def describe(database: Database, collection: str) -> Status:
    return Status(
        [Counts(*row) for row in collections.overview(database)],
        [_job(database, row) for row in jobs.overview(database, collection, _JOBS)],
    )


def failures(database: Database, collection: str, start: int, count: int) -> Failures:
    end = start + count
    rows = images.failures(database, collection, end + 1, if_private="")
    files = [Failure(r.image_id, without_secrets(r.key), r.path, r.error) for r in rows[start:end]]
    return Failures(files, end if len(rows) > end else None)


def _job(database: Database, row: Record) -> JobStatus:
    shown = {name: getattr(row, name) for name in JobStatus.__annotations__}
    shown["step"] = pipeline.named(row.step).title if row.step and row.state == "running" else None
    shown["error"] = row.error and jobs.get(database, row.job_id).error  # Without its remedy.
    return JobStatus(**shown)
