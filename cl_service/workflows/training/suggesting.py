"""Suggesting labels to merge."""

import numpy as np
from scipy.sparse import csr_array

from cl_service.learning.grouping import relate
from cl_service.learning.synonyms import find_synonyms, likeness_by_text, likeness_by_use
from cl_service.sources.text.labels import stem, stem_words
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Rows
from cl_service.store.training import categories, concepts
from cl_service.workflows import encoders
from cl_service.workflows.ingest.parsing import load_lexicon
from cl_service.workflows.training import vocabulary
from cl_service.workflows.training.options import TrainOptions
from cl_service.workflows.training.vocabulary import Vocabulary

_COLUMNS = ("label", "into", "score", "pictures", "words")
_SAMPLE = 8192


def synonyms(database: Database, collection: CollectionRecord, k: int | None) -> Rows:
    """Each pair has the rarer `label`, the commoner one to merge it `into`, and their likeness."""
    collection_id = collection.collection_id
    options = TrainOptions(**collection.train_options or {})
    known = vocabulary.gather(database, collection_id, options)
    compounds = load_lexicon(database, collection_id).compounds
    stored = {
        concept.stem: concept for concept in categories.of_collection(database, collection_id)
    }
    # Not only visual ones: a label can fail that test for sharing its look with a synonym.
    learnt = {c.concept_id: c for c in concepts.detectors(database, collection_id)}
    # Phrases follow when their words are merged.
    candidates = {
        column: stored[term.stem]
        for column, term in enumerate(known.terms)
        if (term.kind != "phrase" or term.stem in compounds) and term.stem in stored
        if stored[term.stem].concept_id in learnt and stored[term.stem].category != "name"
    }
    if len(candidates) < 2:
        return Rows(_COLUMNS)

    listed = list(candidates.values())
    names = [concept.name for concept in listed]
    detectors = [learnt[concept.concept_id] for concept in listed]
    sizes = [concept.positives for concept in detectors]
    vectors = known.stored.vectors
    related = relate(
        vectors[:: 1 + len(vectors) // _SAMPLE],
        [concept.weights for concept in detectors],
        [concept.biases for concept in detectors],
        names,
        sizes,
    )
    if collection.has_text:
        likeness = likeness_by_text(encoders.embed_labels(database, collection, names))
    else:
        slots = _slots(known, [concept.stem for concept in listed])
        likeness = likeness_by_use(known.labels[:, list(candidates)], slots)
    found = []
    for pair in find_synonyms(related.neighbours, related.similarities, likeness):
        rarer, commoner = sorted(pair[:2], key=lambda n: (sizes[n], names[n]))
        one, other = (set(stem_words(names[n])) for n in (rarer, commoner))
        # `navy blue` is a kind of blue, and not another word for it.
        is_kind = one.issubset(other) or other.issubset(one)
        if listed[rarer].category == listed[commoner].category and not is_kind:
            found.append((names[rarer], names[commoner], *pair[2:]))
    return Rows(_COLUMNS, found[:k])


def _slots(known: Vocabulary, stems: list[str]) -> csr_array:
    """(stems, slots): on how many pictures each word fills each gap in a phrase."""
    row_of = {key: row for row, key in enumerate(stems)}
    column_of: dict[tuple[str, str], int] = {}
    uses = []
    for column, term in enumerate(known.terms):
        words = term.name.split()
        for place, word in enumerate(words):
            if term.kind == "phrase" and stem(word) in row_of:
                slot = stem(" ".join(words[:place])), stem(" ".join(words[place + 1 :]))
                number = column_of.setdefault(slot, len(column_of))
                uses.append((row_of[stem(word)], number, len(known.carriers(column))))
    rows, columns, counts = np.array(uses, int).reshape(-1, 3).T
    return csr_array((counts, (rows, columns)), shape=(len(stems), len(column_of)))
