"""From what is known of the items to the examples to learn from, in folds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cl_service.arrays import Bools, Floats, Ints

UNKNOWN = -1
# There are as many folds, from 2 to 10, as keep their number times the examples below this.
FOLD_ROWS = 20_000


@dataclass(frozen=True)
class Labels:
    """What is known of N items. Values are numbered from 0 to `values` - 1, or are `UNKNOWN`."""

    values: int
    given: Ints
    """(N,) these may be wrong."""
    answers: Ints | None = None
    """(N,) these are right, and outrank the given ones."""
    groups: Ints | None = None
    """(N,) equal for items that share a picture. They count once, and are held out together."""


@dataclass(frozen=True)
class Examples:
    """n labelled items: answers first, and otherwise in random order."""

    items: Ints
    labels: Ints
    chances: Floats
    """How often a mistake would give this label: its frequency, or 0 for an answer."""

    def __getitem__(self, chosen: Any) -> "Examples":
        return Examples(self.items[chosen], self.labels[chosen], self.chances[chosen])

    def __len__(self) -> int:
        return len(self.items)

    def counts(self, values: int) -> Ints:
        return np.bincount(self.labels, minlength=values)

    def frequencies(self, values: int) -> Floats:
        """(K,) never zero."""
        return ((self.counts(values) + 1) / (len(self) + values)).astype(np.float32)


def choose(labels: Labels, usable: Bools, seed: int) -> tuple[Examples, Ints]:
    """The examples among the `usable` items, and each item's fold (N,), or -1 without a label."""
    count = len(usable)
    answers = np.full(count, UNKNOWN) if labels.answers is None else labels.answers
    known = np.where(answers == UNKNOWN, labels.given, answers)
    labelled = np.flatnonzero(usable & (known != UNKNOWN))
    groups = np.arange(count)
    if labels.groups is not None:
        groups[labelled] = np.unique(labels.groups[labelled], return_inverse=True)[1]

    items = np.random.default_rng(seed).permutation(labelled)
    items = items[np.argsort(answers[items] == UNKNOWN, kind="stable")]
    _, firsts = np.unique(groups[items] * labels.values + known[items], return_index=True)
    items = items[np.sort(firsts)]
    examples = Examples(items, known[items], (answers[items] == UNKNOWN).astype(np.float32))
    examples.chances[:] *= examples.frequencies(labels.values)[examples.labels]

    # Dealt out value by value, so that a rare one is missing from as few models as can be.
    dealt = groups[items[np.argsort(examples.labels, kind="stable")]]
    of_group, folds = np.zeros(count, int), np.full(count, -1)
    of_group[dealt] = np.arange(len(items)) % np.clip(FOLD_ROWS // (len(items) + 1), 2, 10)
    folds[labelled] = of_group[groups[labelled]]
    return examples, folds
