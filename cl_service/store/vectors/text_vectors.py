"""Texts' embeddings, kept because the encoder's text side is slow. The texts are not kept."""

from collections.abc import Sequence

from pgvector import HalfVector

from cl_service.arrays import Floats
from cl_service.store.database import Database

_DIGEST = "encode(substr(sha256(convert_to(text, 'UTF8')), 1, 16), 'hex')::uuid"


def find(database: Database, encoder: str, texts: Sequence[str]) -> dict[str, Floats]:
    rows = database.rows(
        f"""SELECT text, vector FROM unnest(%s::text[]) text
            JOIN cl_store.text_vectors ON encoder = %s AND text_digest = {_DIGEST}""",
        [list(texts), encoder],
        binary=True,
    )
    return {row.text: row.vector.to_numpy() for row in rows}


def add(database: Database, encoder: str, texts: Sequence[str], vectors: Floats) -> None:
    database.execute(
        f"""INSERT INTO cl_store.text_vectors
            SELECT %s, {_DIGEST}, vector FROM unnest(%s::text[], %b) new (text, vector)
            ON CONFLICT DO NOTHING""",
        [encoder, list(texts), [HalfVector(vector) for vector in vectors]],
    )
