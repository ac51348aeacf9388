"""Images' labels, and the rules that rename, merge and hide them."""

from collections.abc import Iterable, Sequence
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


def in_use(database: Database, collection_id: int, labels: Iterable[str]) -> bool:
    """Whether any image carries any of these labels."""
    query = """SELECT EXISTS (SELECT FROM cl_store.images
               WHERE collection_id = %s AND (tags || words || phrases) && %s::text[])"""
    return bool(database.value(query, [collection_id, list(labels)]))


def rules(database: Database, collection_id: int) -> dict[str, str | None]:
    """What each curated label counts as; None for a hidden one."""
    query = "SELECT label, target FROM cl_store.label_rules WHERE collection_id = %s"
    return dict(database.rows(query, [collection_id]))


def set_rules(database: Database, collection_id: int, targets: dict[str, str | None]) -> None:
    database.execute("DELETE FROM cl_store.label_rules WHERE collection_id = %s", [collection_id])
    database.execute(
        "INSERT INTO cl_store.label_rules SELECT %s, * FROM unnest(%s::text[], %s::text[])",
        [collection_id, list(targets), list(targets.values())],
    )
    collections.restamp(database, collection_id, "labels")
