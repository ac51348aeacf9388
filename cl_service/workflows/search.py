"""Search by text: `cl.search`, given the text vectors that it can use."""

from itertools import groupby

from cl_service.errors import NotFoundError
from cl_service.progress import Progress
from cl_service.store import lookups
from cl_service.store.analysis import search as searching
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Rows

MAX_TEXT_CHARACTERS = 1_000


def search(
    database: Database, collection: CollectionRecord, text: str, k: int, progress: Progress
) -> Rows:
    """The images that best fit a text: `image_id`, `key`, `path` and `score`."""
    terms = searching.terms(database, collection.collection_id, text)
    if prompts := [term.prompt for term in terms if term.prompt and not term.stored]:
        from cl_service.workflows import encoders

        encoders.embed_texts(database, collection, prompts)
    found = searching.search(database, collection.name, text, k)
    if not all(term.prompt and not term.negated for term in terms):
        progress.note(f"Searching by concept names: {_reading(terms)}.")
    return found


def concepts_named_in(database: Database, collection: CollectionRecord, text: str) -> list[str]:
    """The concepts that a text asks for, in a collection whose encoder has no text side."""
    terms = searching.terms(database, collection.collection_id, text)
    names = [term.concept for term in terms if term.concept and not term.negated]
    if not names:
        nearest = [row.concept for row in lookups.find_concepts(database, text, 5, collection.name)]
        raise NotFoundError(
            f"The encoder {collection.encoder['name']} has no text side, and no concept is named "
            f"like {text!r}." + (f"\nNearest names: {', '.join(nearest)}." if nearest else "")
        )
    return list(dict.fromkeys(names))


def _reading(terms: list[searching.Term]) -> str:
    """Such as `red or blue, shirt, not the text "logo"`."""
    return ", ".join(
        " or ".join(
            "not " * term.negated
            + (f'the text "{term.words}"' if term.prompt else f"{term.concept}")
            for term in alternatives
        )
        for _, alternatives in groupby(terms, lambda term: term.clause)
    )
