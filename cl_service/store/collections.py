"""Collections: their records, their stamps, and the lock that orders writers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal
from uuid import UUID

from cl_service.errors import NotFoundError
from cl_service.store.database import Database, Rows


@dataclass(frozen=True)
class CollectionRecord:
    collection_id: int
    name: str
    encoder: dict[str, Any]
    images: int
    embeddings_stamp: UUID
    labels_stamp: UUID
    concepts_stamp: UUID
    duplicates_found_at_stamp: UUID | None
    trained_at_stamp: str | None
    train_options: dict[str, Any] | None
    next_encoder: dict[str, Any] | None

    @property
    def has_text(self) -> bool:
        """Whether the encoder embeds texts too."""
        return bool(self.encoder.get("has_text"))

    @property
    def dimensions(self) -> int:
        return int(self.encoder["dimensions"])


_SELECT = f"SELECT {', '.join(CollectionRecord.__annotations__)} FROM cl_store.collections"


def find(database: Database, name: str) -> CollectionRecord | None:
    row = database.row(f"{_SELECT} WHERE name = %s", [name])
    return CollectionRecord(*row) if row else None


def named(database: Database, name: str) -> CollectionRecord:
    """The collection, or an error that lists those there are."""
    return find(database, name) or get(
        database, database.value("SELECT cl_store.collection_id(%s)", [name])
    )


def get(database: Database, collection_id: int) -> CollectionRecord:
    row = database.row(f"{_SELECT} WHERE collection_id = %s", [collection_id])
    if row is None:
        raise NotFoundError("The collection has been removed.")
    return CollectionRecord(*row)


def create(database: Database, name: str, encoder: dict[str, Any]) -> CollectionRecord:
    """The new collection, or the one that another process has just made."""
    database.execute(
        """WITH made AS (INSERT INTO cl_store.collections (name, encoder) VALUES (%s, %s)
                         ON CONFLICT DO NOTHING RETURNING collection_id, name)
           INSERT INTO cl_store.applied_collections
           SELECT collection_id, collection_id, name, name FROM made""",
        [name, encoder],
    )
    return named(database, name)


def names(database: Database) -> list[str]:
    return database.values("SELECT name FROM cl_store.collections ORDER BY name")


def overview(database: Database, name: str | None = None) -> Rows:
    return database.rows(
        """SELECT collection, encoder, images, ready, pending, failed, missing, concepts
           FROM cl.collections WHERE collection = coalesce(%s, collection) ORDER BY collection""",
        [name],
    )


@contextmanager
def writing(database: Database, *collection_ids: int) -> Iterator[None]:
    """A transaction in which nobody else changes these collections. Readers go on.

    Whoever changes embeddings, detectors or judgements holds this and updates the stored matches
    before letting go, so the matches are never behind.
    """
    with database.transaction():
        database.execute(
            """SELECT FROM cl_store.collections WHERE collection_id = ANY (%s)
               ORDER BY collection_id FOR NO KEY UPDATE""",
            [list(collection_ids)],
        )
        yield


def restamp(
    database: Database, collection_id: int, *subjects: Literal["embeddings", "labels", "concepts"]
) -> None:
    """Record that these have changed."""
    changes = ", ".join(f"{subject}_stamp = DEFAULT" for subject in subjects)
    database.execute(
        f"UPDATE cl_store.collections SET {changes} WHERE collection_id = %s", [collection_id]
    )


def update(database: Database, collection_id: int, **columns: Any) -> None:
    changes = ", ".join(f"{column} = %s" for column in columns)
    database.execute(
        f"UPDATE cl_store.collections SET {changes} WHERE collection_id = %s",
        [*columns.values(), collection_id],
    )


def sources_of(database: Database, collection_id: int) -> list[CollectionRecord]:
    """The collections whose concepts answer for this one, itself included."""
    query = f"""{_SELECT} WHERE collection_id IN
                (SELECT source_id FROM cl_store.applied_collections WHERE collection_id = %s)
                ORDER BY 1"""
    return [CollectionRecord(*row) for row in database.rows(query, [collection_id])]


def targets_of(database: Database, source_id: int) -> list[int]:
    """The collections that this one's concepts answer for, itself included."""
    return database.values(
        "SELECT collection_id FROM cl_store.applied_collections WHERE source_id = %s ORDER BY 1",
        [source_id],
    )


def require_same_encoder(database: Database, collection_id: int, other: str) -> None:
    database.execute("SELECT cl_store.comparable_collection(%s, %s)", [collection_id, other])


def add_source(database: Database, collection_id: int, source_id: int) -> bool:
    """Let another collection's concepts answer for this one. False if they already do."""
    insert = """INSERT INTO cl_store.applied_collections
                SELECT c.collection_id, source.collection_id, c.name, source.name
                FROM cl_store.collections c, cl_store.collections source
                WHERE c.collection_id = %s AND source.collection_id = %s ON CONFLICT DO NOTHING"""
    added = bool(database.execute(insert, [collection_id, source_id]))
    hide_applied_concepts(database, collection_id)
    return added


def hide_applied_concepts(database: Database, collection_id: int) -> None:
    """Work out again which applied concepts give way, here and wherever this one is applied."""
    database.execute("CALL cl_store.hide_applied_concepts(%s)", [collection_id])


def drop_source(database: Database, collection_id: int, source_id: int) -> None:
    for table in ("matches", "floors"):
        database.execute(
            f"""DELETE FROM cl_store.{table} WHERE collection_id = %s AND concept_id IN
                (SELECT concept_id FROM cl_store.concepts WHERE collection_id = %s)""",
            [collection_id, source_id],
        )
    database.execute(
        "DELETE FROM cl_store.applied_collections WHERE collection_id = %s AND source_id = %s",
        [collection_id, source_id],
    )
    hide_applied_concepts(database, collection_id)


def count_images(database: Database, collection_id: int, added: int) -> None:
    """Keep the count of images, which at a million is too slow to take for every page."""
    database.execute(
        "UPDATE cl_store.collections SET images = images + %s WHERE collection_id = %s",
        [added, collection_id],
    )
