"""The attributes that a collection keeps filled."""

from dataclasses import asdict, dataclass, fields

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from cl_schema.tables.attributes import attributes
from cl_service.store.database import Database


@dataclass(frozen=True)
class Definition:
    """The table `attributes` explains the fields."""

    name: str
    column_name: str
    table_name: list[str] | None
    key_column: str | None
    picture_only: bool
    further_values: list[str]


@dataclass(frozen=True)
class Attribute(Definition):
    attribute_id: int
    collection_id: int
    stamp: str | None
    known_values: list[str]


def of_collection(database: Database, collection_id: int) -> list[Attribute]:
    query = select(*(attributes.c[field.name] for field in fields(Attribute)))
    own = query.where(attributes.c.collection_id == collection_id)
    return database.all(Attribute, own.order_by(attributes.c.attribute_id))


def define(database: Database, collection_id: int, definition: Definition) -> None:
    """Add the attribute or change it. Its results stay until the next fill."""
    new = insert(attributes).values(collection_id=collection_id, **asdict(definition))
    same = ["collection_id", "name"]
    database.execute(new.on_conflict_do_update(index_elements=same, set_=asdict(definition)))


def remove(database: Database, attribute_id: int) -> None:
    database.execute(attributes.delete().where(attributes.c.attribute_id == attribute_id))
