"""What identifies a source from one run to the next: its path, or its query's database."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cl_service.store.exchange import queries
from cl_service.store.ingest.sources import SourceRecord
from cl_service.workflows.ingest.matching import is_gone

FRAME = "The DataFrame"


def absolute(path: Any) -> str:
    return os.path.abspath(Path(path).expanduser())  # noqa: PTH100 (links stay unresolved)


def of_database(url: str | None) -> str:
    return f"The query on {queries.server_name(url)}" if url else "The query"


def is_query_on(source: SourceRecord, url: str | None) -> bool:
    return source.origin.partition(" #")[0] == of_database(url)


def of_query(known: Sequence[SourceRecord], query: str, url: str | None, add: bool) -> str:
    """A new query takes the place of the first one on its database, unless it is to add to it."""
    for source in known:
        if source.settings.get("query") == query and is_query_on(source, url):
            return source.origin
    first = of_database(url)
    if add and find(known, first):
        return f"{first} #{hashlib.sha256(query.encode()).hexdigest()[:6]}"
    return first


def find(known: Sequence[SourceRecord], origin: str) -> SourceRecord | None:
    # A folder that describes itself is recorded by its manifest.
    names = (origin, *(f"{origin}/metadata.{form}" for form in ("jsonl", "csv", "parquet")))
    return next((source for name in names for source in known if source.origin == name), None)


def former(known: Sequence[SourceRecord], origin: str) -> SourceRecord | None:
    """The source as it was last read: here, or under the same name before it moved."""
    moved = (s for s in reversed(known) if Path(s.origin).name == Path(origin).name)
    return find(known, origin) or next((s for s in moved if is_gone(s.origin)), None)


def remembered_options(known: Sequence[SourceRecord], origin: str) -> dict[str, Any]:
    record = former(known, origin)
    if record and record.options is None:
        return {} if record.keyed else {"key": ""}  # Format 0001 made its files' names the keys.
    return (record.options if record else None) or {}
