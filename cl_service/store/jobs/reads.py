"""Marks on the images that are being read. A process that crashes leaves its marks behind."""

from collections.abc import Collection

from sqlalchemy import BigInteger, any_, delete, func, literal, select, update
from sqlalchemy.dialects.postgresql import ARRAY, insert

from cl_schema.tables.jobs import image_reads
from cl_service.store.database import Database


def mark(database: Database, image_ids: Collection[int]) -> set[int]:
    """Mark the images. Returns those that were marked already."""
    ids = select(func.unnest(literal(sorted(image_ids), ARRAY(BigInteger))))
    add = insert(image_reads).from_select(["image_id"], ids).on_conflict_do_nothing()
    return set(image_ids) - set(database.values(add.returning(image_reads.c.image_id)))


def unmark(database: Database, image_ids: Collection[int]) -> None:
    ids = literal(list(image_ids), ARRAY(BigInteger))
    database.execute(delete(image_reads).where(image_reads.c.image_id == any_(ids)))


def count_attempt(database: Database, image_id: int) -> int:
    """Count an attempt to decode the image on its own. Returns the new count."""
    row = update(image_reads).where(image_reads.c.image_id == image_id)
    counted = row.values(attempts=image_reads.c.attempts + 1).returning(image_reads.c.attempts)
    return database.value(counted) or 0


def reset_attempts(database: Database, image_id: int) -> None:
    row = update(image_reads).where(image_reads.c.image_id == image_id)
    database.execute(row.values(attempts=0))
