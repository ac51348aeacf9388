"""Concepts' categories."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import func, select, update

from cl_schema.tables.concepts import concepts
from cl_service.store import collections
from cl_service.store.database import Database


class Categorised(NamedTuple):
    concept_id: int
    stem: str
    name: str
    kind: str
    category: str
    category_chosen: bool


def of_collection(database: Database, collection_id: int) -> list[Categorised]:
    """Every concept, retired ones too."""
    query = select(*concepts.c[Categorised._fields]).where(
        concepts.c.collection_id == collection_id
    )
    return database.all(Categorised, query)


def put(database: Database, collection_id: int, categories: Mapping[int, str]) -> None:
    """Store the category of each concept id."""
    if categories:
        database.execute(
            """UPDATE cl_store.concepts c SET category = new.category
               FROM unnest(%s::integer[], %s::text[]) new (concept_id, category)
               WHERE c.concept_id = new.concept_id""",
            [list(categories), list(categories.values())],
        )
        collections.restamp(database, collection_id, "concepts")


def mark_chosen(database: Database, concept_ids: Collection[int], chosen: bool) -> None:
    """Record whether a person chose these concepts' categories."""
    listed = concepts.c.concept_id == func.any(list(concept_ids))
    database.execute(update(concepts).where(listed).values(category_chosen=chosen))
