"""A large collection's HNSW index, which `cl_store.nearest` looks for.

It holds either the vectors, or only their signs about a centre. The signs take a fraction of the
room and the time, and `nearest` ranks the candidates that they give by the vectors.
"""

from cl_service.arrays import Floats
from cl_service.store import collections, table_locks
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database

# Below this an exact scan takes a few hundredths of a second, and an index is not worth building.
INDEXED_FROM = 100_000
MAX_VECTOR_DIMENSIONS = 4_000  # pgvector's limit for a halfvec in an HNSW index.
MAX_SIGNS = 1_024  # The centre is part of the index's definition, which must fit in one page.


def is_due(database: Database, collection: CollectionRecord) -> bool:
    if collection.images < INDEXED_FROM:
        return False
    ready = collections.overview(database, collection.name)[0].ready
    return bool(ready >= INDEXED_FROM and not _exists(database, collection.collection_id))


def build_on_signs(database: Database, collection: CollectionRecord, centre: Floats) -> None:
    """Index the first `len(centre)` dimensions."""
    width, literal = len(centre), ",".join(f"{value:.5g}" for value in centre)
    signs = f"binary_quantize(subvector(embedding, 1, {width}) - '[{literal}]'::halfvec)"
    _build(database, collection, f"({signs}::bit({width})) bit_hamming_ops", width // 8)


def build_on_vectors(database: Database, collection: CollectionRecord) -> None:
    width = collection.dimensions
    _build(database, collection, f"(embedding::halfvec({width})) halfvec_ip_ops", 2 * width)


def _build(database: Database, collection: CollectionRecord, column: str, row_bytes: int) -> None:
    # A graph that outgrows maintenance_work_mem is finished on disk, a hundred times as slowly.
    kilobytes = collection.images * (row_bytes + 1024) // 1000 + 65536
    with database.transaction():
        database.set_local("statement_timeout", "0")  # Managed servers allow a few minutes.
        database.execute(
            # The server does not tell its memory, but effective_cache_size is about half of it.
            """SELECT set_config('maintenance_work_mem',
                                 least(%s, setting::bigint * 8, 2147483647) || 'kB', true)
               FROM pg_settings WHERE name = 'effective_cache_size'""",
            [kilobytes],
        )
        database.execute(
            f"""CREATE INDEX IF NOT EXISTS {_name(collection.collection_id)} ON cl_store.embeddings
                USING hnsw ({column}) WHERE collection_id = {collection.collection_id}"""
        )


def built_so_far(database: Database) -> int:
    """How many vectors the build that is under way has taken in."""
    return int(
        database.value(
            """SELECT coalesce(max(tuples_done), 0) FROM pg_stat_progress_create_index
               WHERE datname = current_database() AND relid = 'cl_store.embeddings'::regclass"""
        )
    )


def drop(database: Database, collection_id: int) -> None:
    if _exists(database, collection_id):
        statement = f"DROP INDEX IF EXISTS cl_store.{_name(collection_id)}"
        table_locks.run_alone(
            database, ["cl_store.embeddings"], lambda: database.execute(statement)
        )


def _exists(database: Database, collection_id: int) -> bool:
    return bool(database.value("SELECT to_regclass(%s)", [f"cl_store.{_name(collection_id)}"]))


def _name(collection_id: int) -> str:
    return f"embeddings_hnsw_{collection_id:d}"
