"""`cl.search`, and how it reads a text."""

from dataclasses import dataclass

from cl_service.store.database import Database, Rows


@dataclass(frozen=True)
class Term:
    words: str
    concept: str | None
    clause: int
    """Shared by alternatives."""
    negated: bool
    prompt: str | None
    """The text whose vector serves this term better than its concept does."""
    stored: bool
    """Whether that vector is in the database."""


def terms(database: Database, collection_id: int, text: str) -> list[Term]:
    query = """SELECT *, cl_store.text_vector(prompt, %(collection)s) IS NOT NULL AS stored
               FROM cl_store.search_terms(%(text)s, %(collection)s)"""
    return database.all(Term, query, {"text": text, "collection": collection_id})


def search(database: Database, collection: str, text: str, k: int) -> Rows:
    return database.rows("SELECT * FROM cl.search(%s, %s, %s)", [text, k, collection])
