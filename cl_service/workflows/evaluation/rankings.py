"""Concepts' rankings, matches and probabilities against known truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cl_service.arrays import Floats
from cl_service.errors import UserError
from cl_service.learning.metrics import average_precisions, precision_curve, reliability
from cl_service.learning.scoring import responses
from cl_service.progress import Progress
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Rows
from cl_service.store.vectors import matrix
from cl_service.workflows.evaluation.truth import (
    MEAN,
    ONLY_EXAMPLES,
    ImageTruth,
    concepts_for,
    unseen_images,
)

_SCORES_AT_ONCE = 2**25


@dataclass(frozen=True)
class Measures:
    rows: Rows
    """A row for each class, and last their mean."""
    curves: dict[str, Floats]
    """For each class that has a concept, its precision at `metrics.RECALLS`."""
    reliability: Floats
    """`metrics.reliability`, summed over those classes."""


def evaluate(
    database: Database,
    collection: CollectionRecord,
    truth: ImageTruth,
    names: Sequence[str],
    progress: Progress,
) -> Measures:
    """Measure the classes in `names`, or all that have a concept. One without any scores 0."""
    scorers = concepts_for(database, collection, truth.classes, names, progress)
    tested = np.isin(truth.image_ids, unseen_images(database, truth.image_ids, scorers, progress))
    shown = truth.shown[np.flatnonzero(tested)]
    sizes = np.diff(shown.indptr)
    columns = [n for n, name in enumerate(truth.classes) if name in scorers and sizes[n]]
    if not (known := [(n, concept) for n in columns if (concept := scorers[truth.classes[n]])]):
        raise UserError(ONLY_EXAMPLES)
    stored = matrix.load(database, collection.collection_id)
    vectors = stored.vectors[stored.rows_of(truth.image_ids[tested])]

    # The classes that exclude one another: those that are measured, or else all, with or without
    # a concept.
    rivals = columns if len(columns) > 1 and (shown[:, columns].sum(1) == 1).all() else []
    if np.count_nonzero(sizes) > 1 and (shown.sum(1) == 1).all():
        rivals = np.flatnonzero(sizes).tolist()
        if names:
            scorers = concepts_for(database, collection, truth.classes, (), Progress())
            known = [(n, concept) for n in rivals if (concept := scorers.get(truth.classes[n]))]

    figures = np.zeros((len(truth.classes), 4))
    curves, tallies = {}, []
    best, guesses = np.full(len(vectors), -np.inf), np.full(len(vectors), -1)
    step = 1 + _SCORES_AT_ONCE // len(vectors)
    with progress.bar("Evaluating", len(known), "concepts") as advance:
        for start in range(0, len(known), step):
            some = known[start : start + step]
            block = responses(vectors, [c.weights for _, c in some], [c.biases for _, c in some])
            for (column, concept), scores in zip(some, block.T, strict=True):
                true = shown[:, [column]].toarray()[:, 0]
                matches = scores >= concept.threshold
                hits, matched = int((matches & true).sum()), int(matches.sum())
                figures[column] = (
                    average_precisions(scores[:, None], true[:, None]).item(),
                    hits / max(matched, 1),
                    hits / sizes[column],
                    2 * hits / (matched + sizes[column]),
                )
                if column in columns:
                    curves[truth.classes[column]] = precision_curve(scores, true)
                    tallies.append(reliability(scores, true))
                guesses[scores > best] = column
                best = np.maximum(best, scores)
                advance(1)

    header = ["concept", "positives", "ap", "precision", "recall", "f1"]
    if rivals:
        header.append("accuracy")
        actual = shown.tocsr()[:, rivals].indices
        right = np.bincount(actual, guesses == np.array(rivals)[actual])
        figures = np.column_stack([figures, np.zeros(len(figures))])
        figures[rivals, -1] = right / sizes[rivals]
    rows = [(truth.classes[n], int(sizes[n]), *figures[n].tolist()) for n in columns]
    rows.append((MEAN, int(sizes[columns].sum()), *figures[columns].mean(0).tolist()))
    return Measures(Rows(header, rows), curves, np.sum(tallies, axis=0))
