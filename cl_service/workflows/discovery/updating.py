"""Bringing a collection's discovered concepts up to date, without undoing what people did."""

import hashlib
import itertools
import re
from collections import defaultdict

import numpy as np

from cl_service.arrays import Bools, Ints
from cl_service.learning import discovery
from cl_service.learning.discovery import Fitted
from cl_service.sources.text.labels import spellings, stem
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.ingest import images
from cl_service.store.judging import judgements
from cl_service.store.training import concepts, discoveries
from cl_service.store.training.concepts import LABEL_KINDS, Draft
from cl_service.store.training.discoveries import KIND, Discovery, Run
from cl_service.store.vectors import matrix
from cl_service.workflows.discovery import candidates
from cl_service.workflows.discovery.candidates import Candidate, Reading, Sample
from cl_service.workflows.discovery.words import built_in
from cl_service.workflows.training import rules, scoring

MOST_CONCEPTS = 400
_GROUP = re.compile(r"group \d+")


def update(
    database: Database, collection: CollectionRecord, groups: bool, min_images: int | None
) -> None:
    """Add, refit and delete concepts. The caller holds the lock on the collection's targets."""
    collection_id = collection.collection_id
    stored = matrix.load(database, collection_id)
    search = _Search(database, collection, stored, min_images)
    listed = search.candidates(groups)
    drafts, examples = [], {}
    if listed:
        fitted = search.fit(listed)
        numbered = (f"group {n}" for n in itertools.count(1))
        free_names = (name for name in numbered if not search.is_known(name))
        for column in search.choose(listed, fitted):
            name = listed[column].name or next(free_names)
            drafts.append(_draft(name, listed[column], fitted, column))
            examples[stem(name)] = search.sample.image_ids[fitted.matches[:, column]].tolist()

    gone = [key for key in search.own if key not in examples and key not in search.protected]
    concepts.delete(database, collection_id, [search.own[key] for key in gone])
    discoveries.forget(database, collection_id, gone)
    changed = [draft for draft in drafts if search.is_outdated(draft)]
    discoveries.set_examples(database, collection_id, {d.stem: examples[d.stem] for d in changed})
    if scoring.publish(database, collection_id, changed):
        images.refresh_statistics(database, "concepts", "concept_names", "matches")
    run = Run(discoveries.stamps_of(collection), len(stored.image_ids))
    discoveries.record_run(database, collection_id, run)


class _Search:
    """One look at a collection, given what was discovered in it before."""

    def __init__(
        self,
        database: Database,
        collection: CollectionRecord,
        stored: matrix.Matrix,
        min_images: int | None,
    ) -> None:
        self._database, self._collection = database, collection
        self._earlier = discoveries.of_collection(database, collection.collection_id)
        self._concepts = concepts.states(database, collection.collection_id)
        self._rules = rules.load(database, collection.collection_id)
        self.own = {key: d.concept_id for key, d in self._earlier.items() if d.concept_id}
        """The id of each discovered concept, by stem."""
        self.protected = {k for k in self.own if self._earlier[k].judged or k in self._rules.names}
        """Those that a person has renamed, judged or corrected. They are never deleted."""
        self._judged: dict[tuple[str | None, bool], list[int]] = defaultdict(list)
        for key, image_id, present in judgements.of_collection(database, collection.collection_id):
            if key in self.own:
                self._judged[key, present].append(image_id)
        self.sample = Sample(stored, list(itertools.chain(*self._judged.values())))
        self._reading = Reading(database, collection, self.sample) if collection.has_text else None
        self._fewest = min_images or int(np.clip(len(self.sample.vectors) // 100, 3, 5))

    def candidates(self, groups: bool) -> list[Candidate]:
        """Earlier discoveries are among them, removed ones too, so that no synonym steps in."""
        listed = [
            word
            for word in (self._reading.candidates() if self._reading else ())
            if word.sure.sum() >= self._fewest or word.stem in self._earlier
        ]
        worded = {word.stem for word in listed}
        unread = [d for d in self._earlier.values() if d.stem not in worded and self._stays(d)]
        listed += candidates.from_examples(unread, self.sample)
        if groups and len(self.sample.vectors) >= 2 * self._fewest:
            earlier_groups = [found for found in unread if _GROUP.fullmatch(found.stem)]
            listed += candidates.from_clusters(self.sample, earlier_groups)
        # A detector needs pictures on both sides.
        labels = ((c, self._judgements(c)) for c in listed)
        return [c for c, said in labels if len(set(np.where(said, said > 0, c.likely))) == 2]

    def fit(self, listed: list[Candidate]) -> Fitted:
        nothing = np.zeros(self._collection.dimensions, np.float32)
        return discovery.fit(
            self.sample.vectors,
            np.column_stack([c.likely for c in listed]),
            np.column_stack([self._judgements(c) for c in listed]),
            np.array([nothing if c.text is None else c.text for c in listed]),
            _nested(listed).sum(1) > 0,
        )

    def choose(self, listed: list[Candidate], fitted: Fitted) -> list[int]:
        """The places of the candidates that are to be concepts."""
        known = np.array([c.stem in self._earlier for c in listed])
        protected = np.array([c.stem in self.protected for c in listed])
        sure = np.column_stack([c.sure for c in listed])
        leads = np.zeros(len(listed), np.float32)
        for n, candidate in enumerate(listed):
            if self._reading and candidate.word is not None:
                leads[n] = self._reading.spare_lead(candidate.word, fitted.matches[:, n])
        convincing = discovery.is_convincing(fitted, sure, leads, self._fewest, known)
        order = np.lexsort((-np.array([c.fit for c in listed]), ~known))
        kept = discovery.distinct(fitted.matches, order[convincing[order]], _nested(listed))
        kept = sorted({*kept, *np.flatnonzero(protected | (known & convincing)).tolist()})

        names = [c.name for c in listed if c.name]
        in_use = discoveries.names_in_use(self._database, self._collection.collection_id, names)
        free = [n for n in kept if self._is_free(listed[n], in_use)]
        return sorted(free, key=lambda n: (not known[n], -sure[:, n].sum()))[:MOST_CONCEPTS]

    def is_known(self, name: str) -> bool:
        """Whether the name is, or was, that of anything else."""
        key = stem(name)
        return key in self._earlier or key in self._concepts or self._is_ruled(name)

    def is_outdated(self, draft: Draft) -> bool:
        """Whether the draft should be published: a new concept, or a better fit of an old one."""
        found = self._earlier.get(draft.stem)
        if not found or not found.active:
            return True
        # A person's correction stands. So does a group, whose examples lack the newer images.
        settled = "session" in (found.recipe or {}) or not (draft.recipe or {})["from_text"]
        return not settled and found.recipe != draft.recipe

    def _stays(self, found: Discovery) -> bool:
        """Whether to learn from its examples an earlier discovery that no word stands for now."""
        if found.stem in self.protected or not self._reading:
            return True
        # Words take over from the unnamed groups of an encoder that could not read.
        return bool(_GROUP.fullmatch(found.stem)) and (found.active or found.concept_id is None)

    def _is_free(self, candidate: Candidate, in_use: set[str]) -> bool:
        if candidate.name is None or candidate.stem in self.own:
            return True
        key = stem(candidate.name)
        # A concept whose labels have all gone can be taken up again, with its judgements.
        taught = key in self._concepts and self._concepts[key].kind not in LABEL_KINDS
        taken = taught or candidate.name in in_use or self._is_ruled(candidate.name)
        return not taken and key not in self._earlier

    def _is_ruled(self, name: str) -> bool:
        return self._rules.concept_named(name) in self._rules.names

    def _judgements(self, candidate: Candidate) -> Ints:
        """(N,) +1 or -1 on the pictures that were judged."""
        said = np.zeros(len(self.sample.vectors), np.int8)
        for present in (False, True):
            if image_ids := self._judged.get((candidate.stem, present)):
                said[self.sample.shows(image_ids)] = 1 if present else -1
        return said


def _nested(listed: list[Candidate]) -> Bools:
    """(C, C) whether the row's word is broader than the column's."""
    places = np.array([-1 if c.word is None else c.word for c in listed])
    nested: Bools = np.pad(built_in().covers, (0, 1))[places][:, places]
    np.fill_diagonal(nested, False)
    return nested


def _draft(name: str, candidate: Candidate, fitted: Fitted, column: int) -> Draft:
    weights, biases = fitted.weights[[column]], fitted.biases[[column]]
    digest = hashlib.sha256(weights.tobytes() + biases.tobytes()).hexdigest()[:16]
    return Draft(
        stem(name),
        name,
        KIND,
        weights,
        biases,
        float(fitted.thresholds[column]),
        positives=int(candidate.likely.sum()),
        visualness=float(fitted.f1[column]),
        aliases=sorted(spellings(name)),
        recipe={"from_text": candidate.text is not None, "detector": digest},
    )
