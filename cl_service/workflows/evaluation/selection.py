"""Domain-selected supervision: another collection's detectors, under this one's class names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cl_service.arrays import Bools, Floats, Ints
from cl_service.errors import UserError
from cl_service.learning.selection import select_combinations, select_winners
from cl_service.progress import Progress
from cl_service.sources.text.labels import spellings, stem_words
from cl_service.store import collections
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Rows
from cl_service.store.training import concepts, selections
from cl_service.store.training.concepts import Draft
from cl_service.store.vectors import matrix
from cl_service.vision.files import FileReader
from cl_service.workflows.evaluation.boxes import Truth, candidate_precisions
from cl_service.workflows.evaluation.truth import ImageTruth
from cl_service.workflows.training import applying, judging, rules, scoring
from cl_service.workflows.training.curation import clean_name

METHODS = ("auto", "winner", "combine")
COMBINATION = "(combination)"
_FEWEST_EXAMPLES = 2
# Trying a detector on boxes is slow, so each class tries those that respond most to its images.
_TRIED_ON_BOXES = 20


@dataclass(frozen=True)
class _Pool:
    """Each single detector of the source's concepts and sub-concepts."""

    names: list[str]
    weights: Floats
    biases: Floats
    thresholds: Floats
    """Infinite where the concept is not visual."""


@dataclass(frozen=True)
class _Choice:
    name: str
    detector: str
    weights: Floats
    bias: float
    threshold: float
    precision: float
    shown: Bools
    """(n,) for the examples."""


@dataclass(frozen=True)
class Selector:
    """Chooses among the detectors of `source` for the classes of `target`."""

    database: Database
    target: CollectionRecord
    source: CollectionRecord
    method: str
    by_name: bool
    replace: bool
    progress: Progress

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise UserError("There is no such method.", f"--method is one of {', '.join(METHODS)}.")
        if self.by_name and self.method == "combine":
            raise UserError("By name, a class gets one detector.", "Leave out --method combine.")
        applying.require_same_space(self.database, self.target, self.source)

    def on_images(self, truth: ImageTruth) -> Rows:
        """Select on images whose classes are known."""
        pool, shown = self._pool(), truth.shown.toarray()
        sizes = shown.sum(0)
        enough = np.minimum(sizes, len(shown) - sizes) >= _FEWEST_EXAMPLES
        need = f"{_FEWEST_EXAMPLES} examples with it and {_FEWEST_EXAMPLES} without"
        classes, allowed = self._eligible(self._keep(truth.classes, enough, need), pool)
        shown = shown[:, [truth.classes.index(name) for name in classes]]
        examples = self._vectors(truth.image_ids)
        tried = []
        if self.method != "winner" and not self.by_name:
            tried.append(select_combinations(pool.weights, examples, shown))
        if self.method != "combine":
            tried.insert(0, select_winners(pool.weights, allowed, examples, shown))
        best = max(tried, key=lambda selection: selection.precisions.mean())
        choices = [
            _Choice(
                name,
                COMBINATION if best.winners is None else pool.names[best.winners[k]],
                best.weights[k],
                best.biases[k],
                best.threshold,
                best.precisions[k],
                shown[:, k],
            )
            for k, name in enumerate(classes)
        ]
        return self._publish(truth.title, truth.image_ids, choices)

    def on_boxes(self, title: str, truth: Truth, files: FileReader) -> Rows:
        """Select by AP50. Winners keep their own calibration, which detection relies on."""
        if self.method == "combine":
            raise UserError("With boxes, one detector wins a class.", "Leave out --method combine.")
        pool, image_ids = self._pool(), np.array(truth.image_ids)
        classes, allowed = self._eligible(list(truth.boxes), pool)
        shown = np.array([np.isin(image_ids, truth.boxes[name].images) for name in classes])
        typical = shown @ self._vectors(image_ids).astype(np.float32) / shown.sum(1, keepdims=True)
        merits = np.where(allowed, typical @ pool.weights.T + pool.biases, -np.inf)
        tried = np.unique(np.argsort(-merits)[:, :_TRIED_ON_BOXES])
        precisions = candidate_precisions(
            self.database,
            self.target,
            Truth(truth.image_ids, {name: truth.boxes[name] for name in classes}),
            list(pool.weights[tried, None]),
            list(pool.biases[tried, None]),
            self.progress,
            files,
        )
        places = np.where(allowed[:, tried], precisions, -1).argmax(1)
        choices = [
            _Choice(
                classes[k],
                pool.names[winner],
                pool.weights[winner],
                pool.biases[winner],
                pool.thresholds[winner],
                precisions[k, places[k]],
                shown[k],
            )
            for k, winner in enumerate(tried[places])
        ]
        return self._publish(title, image_ids, choices)

    def _pool(self) -> _Pool:
        own = concepts.detectors(self.database, self.source.collection_id)
        if self.source.collection_id == self.target.collection_id:
            # An earlier selection has seen these very examples.
            states = concepts.states(self.database, self.source.collection_id).values()
            chosen = {state.concept_id for state in states if state.kind == selections.KIND}
            own = [concept for concept in own if concept.concept_id not in chosen]
        if not any(np.isfinite(concept.threshold) for concept in own):
            raise UserError(
                f"The collection {self.source.name!r} has no visual concepts.",
                "Train it first, or name another with --from.",
            )
        titles = selections.subconcept_names(self.database, self.source.name)
        return _Pool(
            [titles.get((c.concept_id, n), c.name) for c in own for n in range(len(c.weights))],
            np.concatenate([concept.weights for concept in own], dtype=np.float32),
            np.concatenate([concept.biases for concept in own]),
            np.repeat([c.threshold for c in own], [len(c.weights) for c in own]),
        )

    def _eligible(self, classes: list[str], pool: _Pool) -> tuple[list[str], Bools]:
        """The classes that have a candidate, and which detectors (K, M) each may take."""
        allowed = np.tile(np.isfinite(pool.thresholds), (len(classes), 1))
        if self.by_name:
            words = [_words(name) for name in pool.names]
            allowed &= [[wanted <= own for own in words] for wanted in map(_words, classes)]
        some = allowed.sum(1) > 0
        return self._keep(classes, some, "a visual concept named like it"), allowed[some]

    def _keep(self, classes: list[str], kept: Bools, need: str) -> list[str]:
        if not kept.any():
            raise UserError(f"No class can be selected: each needs {need}.")
        if others := [name for name, keep in zip(classes, kept, strict=True) if not keep]:
            self.progress.note(f"Left out, since a class needs {need}: {', '.join(others)}.")
        return [name for name, keep in zip(classes, kept, strict=True) if keep]

    def _vectors(self, image_ids: Ints) -> Floats:
        stored = matrix.load(self.database, self.target.collection_id)
        return stored.vectors[stored.rows_of(image_ids)]

    def _publish(self, title: str, image_ids: Ints, choices: Sequence[_Choice]) -> Rows:
        """Make concepts of the choices, and judgements of the examples."""
        database, target_id = self.database, self.target.collection_id
        with collections.writing(database, *collections.targets_of(database, target_id)):
            curated = rules.load(database, target_id)
            drafts = [self._draft(title, image_ids, choice, curated) for choice in choices]
            before = concepts.states(database, target_id)
            active = [old for d in drafts if (old := before.get(d.stem)) and old.active]
            if not self.replace and (
                taken := [c.name for c in active if c.kind != selections.KIND]
            ):
                raise UserError(
                    f"{self.target.name!r} already has concepts named {', '.join(taken[:5])}.",
                    "Use other class names, or --replace.",
                )
            scoring.publish(database, target_id, drafts)
            after = concepts.states(database, target_id)
            answers = []
            for draft, choice in zip(drafts, choices, strict=True):
                # Earlier examples are withdrawn. What people judged since then stays.
                old = before.get(draft.stem)
                earlier = old.evidence if old and old.kind == selections.KIND else None
                verdicts = dict.fromkeys(np.frombuffer(earlier or b"", "<i8").tolist())
                verdicts |= zip(image_ids.tolist(), choice.shown.tolist(), strict=True)
                question = judging.question_of(database, after[draft.stem].concept_id)
                answers.append((question, verdicts))
            judging.record(database, target_id, answers)
        rows = [(c.name, c.detector, int(c.shown.sum()), float(c.precision)) for c in choices]
        return Rows(("concept", "detector", "positives", "ap"), rows)

    def _draft(self, title: str, image_ids: Ints, choice: _Choice, curated: rules.Rules) -> Draft:
        name = clean_name(choice.name)
        return Draft(
            curated.concept_named(name),
            name,
            selections.KIND,
            choice.weights[None].astype(np.float16),
            np.array([choice.bias], np.float32),
            float(choice.threshold),
            int(choice.shown.sum()),
            aliases=sorted(spellings(name)),
            recipe={
                "selection": title,
                "source": self.source.name,
                "detector": choice.detector,
                "ap": float(choice.precision),
            },
            evidence=image_ids.astype("<i8").tobytes(),
        )


def _words(name: str) -> set[str]:
    return set(re.findall(r"\w+", " ".join(stem_words(name))))
