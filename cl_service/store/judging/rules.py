"""The renames, merges and hidden labels that people asked for."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import delete, insert, select

from cl_schema.tables.judgements import label_rules, rules
from cl_service.authors import current_author
from cl_service.store.database import Database


@dataclass(frozen=True)
class Rule:
    action: Literal["rename", "merge", "hide"]
    subject: str
    """The stem of the concept that it applies to."""
    label: str
    """That concept's name at the time."""
    target: str | None = None
    """The new name, or the name of the concept that it was merged into."""
    parent: str | None = None
    """The stem of the concept that it was merged into."""
    new_name: bool = False
    """Whether `target` is only a name, which stood for no label of its own."""
    author: str | None = field(default_factory=current_author)
    made_at: datetime = field(default_factory=lambda: datetime.now(UTC))


def of_collection(database: Database, collection_id: int) -> list[Rule]:
    """Oldest first."""
    query = select(*(rules.c[column.name] for column in fields(Rule)))
    query = query.where(rules.c.collection_id == collection_id).order_by(rules.c.rule_id)
    return database.all(Rule, query)


def replace(database: Database, collection_id: int, new: Collection[Rule]) -> None:
    database.execute(delete(rules).where(rules.c.collection_id == collection_id))
    for rule in new:
        database.execute(insert(rules).values(collection_id=collection_id, **asdict(rule)))


def set_targets(database: Database, collection_id: int, targets: Mapping[str, str | None]) -> None:
    """Tell the views what each spelling counts as; None for a hidden one."""
    database.execute(delete(label_rules).where(label_rules.c.collection_id == collection_id))
    database.execute(
        "INSERT INTO cl_store.label_rules SELECT %s, * FROM unnest(%s::text[], %s::text[])",
        [collection_id, list(targets), list(targets.values())],
    )
