"""Images' labels."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cl_service.store import bulk, collections
from cl_service.store.database import Database

KINDS = {"tags": "tag", "words": "word", "phrases": "phrase"}


def of_collection(database: Database, collection_id: int) -> pa.Table:
    """Each embedded image's `image_id`, `key`, and lists of `tags`, `words` and `phrases`."""
    lists = ", ".join(f"array_to_string({column}, chr(31))" for column in KINDS)
    table = bulk.read(
        database,
        f"""SELECT image_id, key, {lists} FROM cl_store.images
            WHERE collection_id = %s AND status <> 'failed'""",
        [collection_id],
        image_id=pa.int64(),
        **dict.fromkeys(["key", *KINDS], pa.string()),
    )
    for column in KINDS:
        joined = pc.if_else(pc.equal(table[column], ""), None, table[column])
        place = table.column_names.index(column)
        table = table.set_column(place, column, pc.split_pattern(joined, bulk.SEPARATOR))
    return table


def set_parsed(
    database: Database, collection_id: int, parsed: Sequence[dict[str, Any]], with_phrases: bool
) -> None:
    """Store each `image_id`'s `words` and `phrases`, if its `caption` is still the one parsed."""
    changed = database.execute(
        """UPDATE cl_store.images i SET words = p.words, phrases = p.phrases, unparsed = %s
           FROM jsonb_to_recordset(%s -> 'parsed') p (
               image_id bigint, caption text, words text[], phrases text[])
           WHERE i.image_id = p.image_id AND i.caption = p.caption AND i.unparsed IS NOT NULL""",
        [None if with_phrases else "phrases", {"parsed": list(parsed)}],
    )
    if changed:
        collections.restamp(database, collection_id, "labels")


def add_notations(database: Database, collection_id: int, pairs: set[tuple[str, str]]) -> None:
    database.execute(
        """INSERT INTO cl_store.notations SELECT %s, * FROM unnest(%b::text[], %b::text[])
           ON CONFLICT DO NOTHING""",
        [collection_id, [phrase for phrase, _ in pairs], [notation for _, notation in pairs]],
    )


def notations(database: Database, collection_id: int, phrases: list[str]) -> dict[str, list[str]]:
    rows = database.rows(
        """SELECT phrase, array_agg(notation ORDER BY notation) FROM cl_store.notations
           WHERE collection_id = %s AND phrase = ANY (%s::text[]) GROUP BY phrase""",
        [collection_id, phrases],
    )
    return dict(rows)


def in_use(database: Database, collection_id: int) -> list[str]:
    """Every label that an image carries."""
    query = """SELECT DISTINCT unnest(tags || words || phrases) FROM cl_store.images
               WHERE collection_id = %s"""
    return database.values(query, [collection_id])
