"""Checking an attribute's values, and handing back the completed file."""

from dataclasses import dataclass, replace
from pathlib import Path

from cl_schema.addresses import without_secrets
from cl_service.errors import ConflictError
from cl_service.progress import Progress
from cl_service.sources.text.labels import normalise
from cl_service.store import collections
from cl_service.store.attributes import answers, definitions
from cl_service.store.attributes.definitions import Attribute
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.ingest import sources
from cl_service.store.pages import attributes
from cl_service.store.pages.attributes import Question, Queue
from cl_service.workflows.attributes import answering
from cl_service.workflows.attributes.defining import named
from cl_service.workflows.browsing.allowed import Allowed
from cl_service.workflows.browsing.sources import is_uploaded

_WRITABLE = (".tsv", ".txt", ".xlsx", ".parquet", ".json", ".jsonl")


@dataclass(frozen=True)
class Questions:
    attribute: str
    values: list[str]
    questions: list[Question]
    start: int
    next: int | None
    """Where the next page starts, if there is one."""


def page(
    database: Database, attribute: Attribute, queue: Queue, start: int, count: int
) -> Questions:
    found = attributes.questions(database, attribute, queue, start, count + 1)
    shown = [replace(q, caption=q.caption and without_secrets(q.caption)) for q in found[:count]]
    following = start + count if found[count:] else None
    return Questions(attribute.name, attribute.known_values, shown, start, following)


def answer(
    database: Database, collection_id: int, name: str, key: str, value: str | None, seen: str | None
) -> str | None:
    """Replace the answer that a page showed, and no other. Returns the one that now stands."""
    with collections.writing(database, collection_id):
        attribute = named(database, collection_id, name)
        standing = answers.standing(database, attribute).get(key)
        if (standing and normalise(standing)) == (value and normalise(value)):
            return standing
        if standing != seen:
            now = f"now {standing}" if standing else "withdrawn"
            raise ConflictError(f"The answer on {key} is {now}. Reload the page to see it.")
        answering.answer(database, collection_id, name, {key: value}, Progress())
        return answers.standing(database, attribute).get(key)


def completed_name(database: Database, allowed: Allowed, attribute: Attribute) -> str | None:
    """A name for the completed file. None if its rows are in no one file that may be read."""
    if attribute.table_name:
        return "completed.csv"
    known = sources.of_collection(database, attribute.collection_id)
    origins = [source.origin for source in known if sources.has_images(database, source.source_id)]
    if len(origins) != 1 or not (origins[0] in allowed or is_uploaded(origins[0])):
        return None
    file = Path(origins[0])
    suffix = file.suffix if file.suffix.lower() in _WRITABLE else ".csv"
    return f"{file.stem}-completed{suffix}" if file.is_absolute() and file.is_file() else None


def write_completed(
    database: Database, collection: CollectionRecord, attribute: Attribute, file: Path, least: float
) -> None:
    """The source's own rows, with every attribute of that source filled in."""
    from cl_service.workflows.attributes.output import Output

    known = definitions.of_collection(database, collection.collection_id)
    names = [other.name for other in known if other.table_name == attribute.table_name]
    Output(database, collection, names, file, None, least).write()
