"""Search by text."""

from cl_service.errors import NotFoundError, UserError
from cl_service.progress import Progress
from cl_service.store import lookups
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Rows

MAX_TEXT_CHARACTERS = 1_000
# How like a concept's name a word must be to stand for it, from 0 to 1.
_NAME_LIKENESS = 0.6


def search(
    database: Database, collection: CollectionRecord, text: str, k: int, progress: Progress
) -> Rows:
    """The images that best fit a text: `image_id`, `key`, `path` and `score`."""
    if not text.strip() or len(text) > MAX_TEXT_CHARACTERS:
        raise UserError(f"Search for 1 to {MAX_TEXT_CHARACTERS:,} characters of text.")
    if collection.has_text:
        from cl_service.workflows import encoders

        vector = encoders.embed_texts(database, collection, [text])[0]
        found = lookups.similar_to_vector(database, vector, k, collection.name, exact=True)
    else:
        names = concepts_named_in(database, collection, text)
        progress.note(
            f"The encoder {collection.encoder['name']} has no text side, so this search goes "
            f"through concept names: {', '.join(names)}."
        )
        if len(names) == 1:
            found = lookups.top_images(database, names[0], k, collection.name)
        else:
            found = lookups.top_images_for_all(database, names, k, collection.name)
    return Rows(("image_id", "key", "path", "score"), (row[:4] for row in found))


def concepts_named_in(database: Database, collection: CollectionRecord, text: str) -> list[str]:
    """The concept that a text names, or else those that its words name."""

    def named(words: str, likeness: float) -> list[str]:
        found = lookups.find_concepts(database, words, 1, collection.name)
        return [row.concept for row in found if row.similarity >= likeness]

    words = [word for word in text.split() if len(word) > 2]
    names = named(text, 1) or [name for word in words for name in named(word, _NAME_LIKENESS)]
    if not names:
        nearest = [row.concept for row in lookups.find_concepts(database, text, 5, collection.name)]
        raise NotFoundError(
            f"The encoder {collection.encoder['name']} has no text side, and no concept is named "
            f"like {text!r}." + (f"\nNearest names: {', '.join(nearest)}." if nearest else "")
        )
    return list(dict.fromkeys(names))
