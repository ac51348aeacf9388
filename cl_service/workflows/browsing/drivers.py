"""The effects of `cl.drivers`, each with its concept's montage."""

from collections.abc import Sequence
from dataclasses import dataclass

from cl_service.errors import UserError
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.workflows.analysis.drivers import find_drivers
from cl_service.workflows.browsing import gallery, tables


@dataclass(frozen=True)
class Effect:
    concept: str
    items: int
    effect: float
    low: float
    high: float
    significant: bool
    explains: list[str]
    """The concepts whose effects only repeat this one."""
    montage: list[int]


@dataclass(frozen=True)
class Effects:
    effects: list[Effect]
    is_rate: bool
    """Whether the outcome is a boolean, so that effects are differences between shares."""
    findings: int
    tested: int
    keys_compared: int
    keys_without_photo: int


def strongest(
    database: Database,
    collection: CollectionRecord,
    table_name: str,
    outcome: str,
    within: Sequence[str],
    key: str | None,
    count: int,
) -> Effects:
    """The first effects that have a verdict and repeat no other."""
    table = tables.named(database, table_name)
    if outcome not in table.numbers + table.booleans:
        raise UserError(f"The table {table.name} has no column {outcome!r} of numbers or booleans.")
    rows = find_drivers(database, collection.name, table.name, outcome, within, key)
    if not rows:
        raise UserError(f"The collection {collection.name!r} has no concepts yet.")
    tested = [row for row in rows if row.q_value is not None]
    distinct = [row for row in tested if not row.repeats]
    cards = gallery.named(database, collection, [row.concept for row in distinct[:count]])
    montages = {card.name: card.montage for card in cards}
    effects = [
        Effect(
            row.concept,
            row.items,
            row.effect,
            row.low,
            row.high,
            row.significant,
            explains=[other.concept for other in tested if other.repeats == row.concept],
            montage=montages.get(row.concept, []),
        )
        for row in distinct[:count]
    ]
    return Effects(
        effects,
        is_rate=outcome in table.booleans,
        findings=sum(row.significant for row in distinct),
        tested=len(tested),
        keys_compared=rows[0].keys_compared,
        keys_without_photo=rows[0].keys_without_photo,
    )
