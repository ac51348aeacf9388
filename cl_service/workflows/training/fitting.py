"""From a vocabulary to drafts of concepts, and which terms need learning at all."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from cl_service.arrays import Bools, Floats, Ints
from cl_service.sources.text.labels import spellings
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.ingest import labels
from cl_service.store.training import categories
from cl_service.store.training.concepts import Basis, Draft
from cl_service.workflows import encoders
from cl_service.workflows.training import categorising, vocabulary
from cl_service.workflows.training.options import TrainOptions

if TYPE_CHECKING:
    from cl_service.learning.concept import LearntConcept, Subconcept
    from cl_service.learning.paper import PaperLearner
    from cl_service.learning.robust import RobustLearner

# A label is learnt again when this share of its pictures has come or gone since it was last learnt,
_CHANGED_POSITIVES = 0.1
# or when the labelled collection, which supplies its negatives, has grown or shrunk by this share.
_CHANGED_COLLECTION = 0.25
# Images with no label at all were overlooked if they are as few as this, and so miss labels.
# More are a part of the collection that nobody set out to label, and would bury the real issues.
_OVERLOOKED_SHARE = 0.1


class Fitter:
    """Learns the terms of a collection as it was at one moment."""

    def __init__(
        self, database: Database, collection: CollectionRecord, options: TrainOptions
    ) -> None:
        self._database, self._collection, self._options = database, collection, options
        self.vocabulary = vocabulary.gather(database, collection.collection_id, options)
        self.terms = self.vocabulary.terms
        self.column_of = {term.stem: column for column, term in enumerate(self.terms)}
        self.uses_text = options.method == "robust" and collection.has_text

    def is_current(self, column: int, learnt: Basis | None) -> bool:
        """Whether a concept or a draft still stands."""
        if learnt is None or not learnt.recipe or learnt.evidence is None:
            return False
        then, now = dict(learnt.recipe), self._recipe(column)
        growth = now.pop("pictures") / then.pop("pictures") - 1
        before = np.frombuffer(learnt.evidence, "<i8")
        changed = len(np.setxor1d(before, self._evidence(column), assume_unique=True))
        return bool(
            then == now
            and abs(growth) < _CHANGED_COLLECTION
            and changed <= _CHANGED_POSITIVES * len(before)
        )

    def draft(self, columns: Sequence[int]) -> list[Draft]:
        aliases = self.aliases(columns)
        concepts = self._learner.learn(columns)
        return [
            self._draft(column, learnt, aliases[column], *self._issues(learnt, overlooked))
            for column, learnt, overlooked in zip(
                columns, concepts, self._overlooked(concepts), strict=True
            )
        ]

    def aliases(self, columns: Sequence[int]) -> dict[int, list[str]]:
        """The names that each of these terms answers to."""
        used = {n: [*self.terms[n].labels, *self.terms[n].implied] for n in columns}
        every = [label for some in used.values() for label in some]
        notations = labels.notations(self._database, self._collection.collection_id, every)
        return {
            column: sorted(
                {name for label in {self.terms[column].name, *some} for name in spellings(label)}
                | {notation for label in some for notation in notations.get(label, ())}
            )
            for column, some in used.items()
        }

    @cached_property
    def _proper_names(self) -> Bools:
        """(L,) whether each term is a brand, a place or the like."""
        stored = categories.of_collection(self._database, self._collection.collection_id)
        chosen = {concept.stem: concept.category for concept in stored if concept.category_chosen}
        found = categorising.find(self._database, self._collection, self.terms)
        pairs = zip(self.terms, found, strict=True)
        return np.array([chosen.get(term.stem, own) == "name" for term, own in pairs], bool)

    @cached_property
    def _learner(self) -> "RobustLearner | PaperLearner":
        from cl_service.learning.duplicates import join_groups
        from cl_service.learning.evidence import Evidence

        known, options = self.vocabulary, self._options
        vectors, names = known.stored.vectors, [term.name for term in self.terms]
        text = None
        if self.uses_text:
            text = encoders.embed_labels(self._database, self._collection, names)
        evidence = Evidence(
            vectors if len(known.rows) == len(vectors) else vectors[known.rows],
            known.labels,
            names,
            join_groups(known.items, known.near_duplicates)[known.rows],
            known.judgements,
            text,
            np.array([term.kind != "tag" for term in self.terms]),
            self._proper_names,
        )
        if options.method == "paper":
            from cl_service.learning.paper import PaperLearner

            return PaperLearner(**options.paper, seed=options.seed).fit(evidence)
        from cl_service.learning.robust import RobustLearner

        return RobustLearner().fit(evidence)

    @cached_property
    def _images_of_pictures(self) -> csr_array:
        """(P, rows of the matrix): the images that show each picture."""
        picture_of_row = self.vocabulary.picture_of_row
        rows = np.flatnonzero(picture_of_row >= 0)
        shape = (len(self.vocabulary.rows), len(picture_of_row))
        return csr_array((np.ones(len(rows), bool), (picture_of_row[rows], rows)), shape=shape)

    def _overlooked(self, concepts: list["LearntConcept"]) -> list[tuple[Ints, Floats]]:
        """For each concept, the rows of the matrix that match it and have no label at all."""
        from cl_service.learning.scoring import score_matches

        known = self.vocabulary
        bare = np.flatnonzero(known.picture_of_row < 0)
        if len(bare) > _OVERLOOKED_SHARE * len(known.picture_of_row):
            bare = bare[:0]
        found = score_matches(
            known.stored.vectors[bare],
            [concept.weights for concept in concepts],
            [concept.biases for concept in concepts],
            np.array([concept.threshold if concept.visual else np.inf for concept in concepts]),
        )
        bounds = np.searchsorted(found.concepts, np.arange(len(concepts) + 1))
        return [(bare[found.rows[a:b]], expit(found.scores[a:b])) for a, b in pairwise(bounds)]

    def _issues(
        self, learnt: "LearntConcept", overlooked: tuple[Ints, Floats]
    ) -> tuple[Ints, Floats]:
        """Image ids and confidences, negative for a doubtful label. The most confident first."""
        issues = learnt.issues
        affected = self._images_of_pictures[issues.rows]
        signed = np.where(issues.missing, issues.confidence, -issues.confidence)
        rows = np.concatenate([affected.indices, overlooked[0]])
        confidences = np.concatenate([np.repeat(signed, np.diff(affected.indptr)), overlooked[1]])
        order = np.argsort(-np.abs(confidences), kind="stable")
        return self.vocabulary.stored.image_ids[rows[order]], confidences[order]

    def _draft(
        self,
        column: int,
        learnt: "LearntConcept",
        aliases: list[str],
        issue_images: Ints,
        issue_confidences: Floats,
    ) -> Draft:
        term = self.terms[column]
        return Draft(
            term.stem,
            term.name,
            term.kind,
            learnt.weights,
            learnt.biases,
            float(learnt.threshold),
            positives=len(self.vocabulary.carriers(column)),
            aliases=aliases,
            visualness=float(learnt.visualness),
            visual=bool(learnt.visual),
            labels=term.labels,
            subconcepts=_titled(learnt.subconcepts),
            recipe=self._recipe(column),
            evidence=self._evidence(column).astype("<i8").tobytes(),
            issue_images=issue_images.tolist(),
            issue_confidences=issue_confidences.tolist(),
        )

    def _evidence(self, column: int) -> Any:
        return self.vocabulary.fingerprints(self.vocabulary.carriers(column))

    def _recipe(self, column: int) -> dict[str, Any]:
        judged = self.vocabulary.judgements
        span = slice(*judged.indptr[column : column + 2])
        verdicts = self.vocabulary.fingerprints(judged.indices[span]) * judged.data[span]
        return self._options.shaping | {
            "pictures": len(self.vocabulary.rows),
            "judgements": hashlib.sha256(np.sort(verdicts).tobytes()).hexdigest()[:16],
        }


def _titled(subconcepts: Sequence["Subconcept"]) -> list[dict[str, Any]]:
    """Each sub-concept under its most telling label that no sibling has taken, else its number."""
    titled: list[dict[str, Any]] = []
    for number, subconcept in enumerate(subconcepts, 1):
        taken = {entry["title"] for entry in titled}
        title = next(t for t in (*subconcept.context, f"look {number}") if t not in taken)
        titled.append(
            {
                "detector": int(subconcept.detector),
                "title": title,
                "context": list(subconcept.context),
                "positives": int(subconcept.positives),
            }
        )
    return titled
