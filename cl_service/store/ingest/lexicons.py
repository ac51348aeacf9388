"""Each collection's lexicon, and the captions that it is found from."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert

from cl_schema.tables.concepts import lexicons
from cl_schema.tables.images import images
from cl_service.store.database import Database

_PAGE = 20_000


@dataclass(frozen=True)
class StoredLexicon:
    captions: int
    compounds: dict[str, list[str]]
    roles: dict[str, str]
    kept: list[str]


def get(database: Database, collection_id: int) -> StoredLexicon | None:
    query = select(*lexicons.c["captions", "compounds", "roles", "kept"])
    return database.first(StoredLexicon, query.where(lexicons.c.collection_id == collection_id))


def put(database: Database, collection_id: int, lexicon: StoredLexicon) -> None:
    database.execute(
        insert(lexicons)
        .values(collection_id=collection_id, **vars(lexicon))
        .on_conflict_do_update(index_elements=["collection_id"], set_=vars(lexicon))
    )


def count_captions(database: Database, collection_id: int) -> tuple[int, int]:
    """How many images have a caption, and how many of those have given no words yet."""
    query = select(func.count(images.c.caption), func.count().filter(images.c.unparsed == "words"))
    total, new = database.row(query.where(images.c.collection_id == collection_id))
    return total, new


def sample_captions(
    database: Database, collection_id: int, longest: int, characters: int
) -> list[str]:
    """Different captions, cut to `longest`, up to a total length. Their content alone decides."""
    return database.values(
        """SELECT caption FROM (
               SELECT caption, sum(length(caption)) OVER (ORDER BY md5(caption)) AS total
               FROM (SELECT DISTINCT left(caption, %s) AS caption FROM cl_store.images
                     WHERE collection_id = %s AND caption IS NOT NULL) different) c
           WHERE total <= %s""",
        [longest, collection_id, characters],
    )


def parsed_captions(database: Database, collection_id: int) -> Iterator[tuple[int, str]]:
    """The id and the caption of each image whose caption has given its words."""
    query = (
        select(images.c.image_id, images.c.caption)
        .where(images.c.collection_id == collection_id, images.c.caption.is_not(None))
        .where(images.c.unparsed.is_distinct_from("words"))
        .order_by(images.c.image_id)
        .limit(_PAGE)
    )
    last = 0
    while page := database.rows(query.where(images.c.image_id > last)):
        yield from page
        last = page[-1].image_id


def parse_again(database: Database, image_ids: list[int]) -> None:
    database.execute(
        """UPDATE cl_store.images SET unparsed = 'words'
           WHERE image_id = ANY (%s::bigint[]) AND caption IS NOT NULL""",
        [image_ids],
    )
