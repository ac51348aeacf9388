"""What people have done in a collection, and undoing exactly what a page showed."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from cl_schema.addresses import without_secrets
from cl_service.errors import ConflictError
from cl_service.sources.text.labels import normalise, stem
from cl_service.store import collections
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.judging import judgements
from cl_service.store.pages import history
from cl_service.store.pages.history import Answer
from cl_service.store.teaching import feedback_concepts
from cl_service.workflows.training import curation, rules


@dataclass(frozen=True)
class Change:
    action: Literal["rename", "merge", "hide"]
    label: str
    target: str | None = None


@dataclass(frozen=True, kw_only=True)
class MadeChange(Change):
    author: str | None
    made_at: datetime


@dataclass(frozen=True)
class Answers:
    answers: list[Answer]
    next: int | None


def answers(
    database: Database, collection: CollectionRecord, text: str, start: int, count: int
) -> Answers:
    """A page of answers. `start` is an id, so that new answers move no page."""
    rows = history.answers(database, collection.name, text.strip(), start or None, count + 1)
    shown = [replace(row, key=without_secrets(row.key)) for row in rows[:count]]
    return Answers(shown, shown[-1].judgement_id if len(rows) > count else None)


def changes(database: Database, collection: CollectionRecord, text: str = "") -> list[MadeChange]:
    """The renames, merges and hidden labels with a text in a name or author, the latest first."""
    return [
        MadeChange(**row._asdict())
        for row in reversed(curation.listed(database, collection.collection_id))
        if normalise(text) in normalise(f"{row.label} {row.target or ''} {row.author or ''}")
    ]


def undo_change(database: Database, collection: CollectionRecord, change: Change) -> None:
    """Undo this very change, if it is still in force. Its concepts follow at the next training."""
    collection_id = collection.collection_id

    def count_in(current: rules.Rules) -> int:
        return sum(Change(r.action, r.label, r.target) == change for r in current.log)

    with collections.writing(database, *collections.targets_of(database, collection_id)):
        current = rules.load(database, collection_id)
        if not count_in(current):
            return
        if count_in(current.without(change.label)) == count_in(current):
            raise ConflictError(f"A later change to {change.label!r} has to be undone first.")
        curation.restore(database, collection_id, [change.label])


def require_name(database: Database, collection: CollectionRecord, name: str, *or_: str) -> None:
    """Refuse a name that now leads to a concept of another name, as after a merge."""
    current = rules.load(database, collection.collection_id)
    now = current.names.get(current.concept_named(name), name)
    if stem(now) not in {stem(normalise(one)) for one in (name, *or_)}:
        raise ConflictError(f"{name!r} has become {now!r} meanwhile, so nothing was changed.")


def count_judgements(database: Database, collection: CollectionRecord, name: str) -> int:
    """How many judgements would go with the concept of this name, in all collections."""
    collection_id, name = collection.collection_id, normalise(name)
    holder = feedback_concepts.holder(database, collection_id, stem(name), name)
    return sum(judgements.counts(database, collection_id, holder.stem).values()) if holder else 0
