"""A collection as sessions see it: its embeddings, and the arrays derived from them once."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from cl_service.arrays import Floats, Ints
from cl_service.learning.feedback.features import Whitening, principal_axes, smooth
from cl_service.learning.feedback.vectors import split, unit, widen

Cache = Callable[[str, Callable[[], Floats]], Floats]
"""Given a name and a way to compute an array, returns that array, perhaps from an earlier run."""

LEARNED = "learned-"
"""Begins the cached names of arrays that depend on long-term learning as well."""
SMALL = 16_384
"""Up to this many images, a round scores them all and a neighbour graph is affordable."""


@dataclass(frozen=True)
class Learned:
    """What long-term learning made of the images that it moved."""

    rows: Ints
    """(m,) ascending."""
    vectors: Floats
    """(m, d + r) unit length: the moved embedding, then r low-rank terms."""


class Space:
    """Unit `embeddings` (N, d), seen through what was `learned` from past sessions.

    An image's *features* are its embedding whitened and, in a small collection, blended with its
    neighbours'. Its *sketch* is their leading sixth: all that a round reads of most images in a
    large collection. `pictures` (N,) is equal for images that show the same picture.
    """

    def __init__(
        self,
        embeddings: Floats,
        learned: Learned | None = None,
        cache: Cache | None = None,
        pictures: Ints | None = None,
    ) -> None:
        self.embeddings = np.asarray(embeddings)
        self.size, self.width = embeddings.shape
        self.small = self.size <= SMALL
        self.rows = np.arange(self.size)
        self.pictures = self.rows if pictures is None else pictures
        self._learned = learned or Learned(self.rows[:0], self.embeddings[:0])
        self._cache: Cache = cache or (lambda _name, compute: compute())

    def originals(self, rows: Ints) -> Floats:
        """(n, d) float32 embeddings as the encoder gave them."""
        return widen(self.embeddings[rows])

    def vectors(self, rows: Ints) -> Floats:
        """(n, d) float32 unit embeddings, moved where long-term learning moved them."""
        vectors = self.originals(rows)
        if len(self._learned.rows):
            places = np.searchsorted(self._learned.rows, rows) % len(self._learned.rows)
            moved = self._learned.rows[places] == rows
            vectors[moved] = unit(widen(self._learned.vectors[places[moved], : self.width]))
        return vectors

    def features(self, rows: Ints) -> Floats:
        """(n, d) float32, unit length."""
        return self._smoothed[rows] if self.small else self.whiten(self.vectors(rows))

    def estimate(self, direction: Floats) -> Floats:
        """(N,) roughly `features @ direction`, from the sketch."""
        return np.asarray(self.whiten.axes @ direction @ self._sketch)

    def response(self, weights: Floats, biases: Floats) -> Floats:
        """(N,) the best response of (M, d) linear detectors to each original embedding."""
        matrix = widen(weights).T

        def compute() -> Floats:
            blocks = (self.originals(rows) @ matrix + biases for rows in split(self.rows))
            return np.concatenate([block.max(1) for block in blocks])

        digest = hashlib.sha256(matrix.tobytes() + biases.tobytes()).hexdigest()[:16]
        return compute() if self.small else self._cache(f"response-{digest}", compute)

    @cached_property
    def whiten(self) -> Whitening:
        sample = np.linspace(0, self.size - 1, min(self.size, SMALL), dtype=int)
        return Whitening(self._cache("axes", lambda: principal_axes(self.originals(sample))))

    @cached_property
    def terms(self) -> sparse.csr_array:
        """(N, r) the learned low-rank terms, on the scale of unit `vectors`. Mostly zero."""
        shape = self.size, self._learned.vectors.shape[1] - self.width
        if not shape[1]:
            return sparse.csr_array(shape, dtype=np.float32)
        values, *places = self._cache(f"{LEARNED}terms", self._list_terms)
        return sparse.csr_array((values, np.array(places, np.int32)), shape, np.float32)

    def _list_terms(self) -> Floats:
        """(3, k): the value, row and column of every term that is not zero."""
        found = []
        for places in split(np.arange(len(self._learned.rows))):
            heads, tails = np.hsplit(widen(self._learned.vectors[places]), [self.width])
            rows, columns = np.nonzero(tails)
            values = tails[rows, columns] / np.linalg.norm(heads, axis=1)[rows]
            found.append(np.stack([values, self._learned.rows[places[rows]], columns]))
        return np.hstack(found)

    @cached_property
    def _smoothed(self) -> Floats:
        name = f"{LEARNED}smoothed" if len(self._learned.rows) else "smoothed"
        return self._cache(name, lambda: smooth(self.whiten(self.vectors(self.rows))))

    @cached_property
    def _sketch(self) -> Floats:
        """(d / 6, N): one axis to a row, the layout that BLAS scans fastest."""

        def compute() -> Floats:
            sketch = np.empty((len(self.whiten.axes), self.size), np.float32)
            for rows in split(self.rows):
                sketch[:, rows[0] : rows[-1] + 1] = self.whiten.on_axes(self.originals(rows)).T
            return sketch

        return self._cache("sketch", compute)
