"""Giving concepts their categories, and correcting those."""

from collections.abc import Collection, Sequence

from cl_schema import CATEGORIES
from cl_service.errors import UserError
from cl_service.sources.text.categories import categorise
from cl_service.store import collections
from cl_service.store.database import Database
from cl_service.store.training import categories, concepts
from cl_service.workflows.ingest.parsing import load_lexicon


def assign(
    database: Database, collection_id: int, concept_ids: Collection[int] | None = None
) -> None:
    """Categorise these concepts, or all, except where a person has chosen."""
    lexicon = load_lexicon(database, collection_id)
    wanted = None if concept_ids is None else set(concept_ids)
    changes = {
        concept.concept_id: category
        for concept in categories.of_collection(database, collection_id)
        if not concept.category_chosen and (wanted is None or concept.concept_id in wanted)
        if (category := categorise(concept.name, lexicon, concept.stem)) != concept.category
    }
    categories.put(database, collection_id, changes)


def choose(
    database: Database, collection_id: int, names: Sequence[str], category: str | None
) -> None:
    """Set concepts' category for good. None leaves it to be found again."""
    if category is not None and category not in CATEGORIES:
        raise UserError(f"A category is one of {', '.join(CATEGORIES)}, and not {category!r}.")
    with collections.writing(database, collection_id):
        ids = {concepts.named(database, collection_id, name).concept_id: name for name in names}
        own = {concept.concept_id for concept in categories.of_collection(database, collection_id)}
        for concept_id in ids.keys() - own:
            raise UserError(
                f"{ids[concept_id]!r} belongs to another collection.",
                "Name that with --collection.",
            )
        categories.mark_chosen(database, ids, category is not None)
        if category is None:
            assign(database, collection_id, ids)
        else:
            categories.put(database, collection_id, dict.fromkeys(ids, category))
