"""Names for the looks of a concept, from the other labels on their images."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from cl_service.arrays import Bools, Floats, Ints


class Namer:
    def __init__(
        self, labels: csr_array, names: Sequence[str], proper_names: Bools | None = None
    ) -> None:
        """`labels` (N, L) says which images carry which of the `names`."""
        self._labels, self._names = labels, names
        self._proper_names = proper_names

    def by_tf_idf(self, column: int, looks: Sequence[Ints], count: int) -> list[list[str]]:
        """The paper's name sets: each look's rows are a document, and their labels its words.

        The inverse document frequency is smoothed, so that a lone look still gets names.
        """
        frequencies = self._frequencies(column, looks)
        documents = np.maximum(np.count_nonzero(frequencies, axis=0), 1)
        return self._best(frequencies * np.log((1 + len(looks)) / documents), count)

    def by_contrast(self, column: int, looks: Sequence[Ints], count: int) -> list[list[str]]:
        """Labels common in one of several looks and rare in the others, brands and places aside.

        Unlike tf-idf, this does not lose a telling label to one stray use in each sibling.
        """
        frequencies = self._frequencies(column, looks)
        sizes = np.array([[len(rows)] for rows in looks])
        here = frequencies / sizes
        elsewhere = (frequencies.sum(0) - frequencies + 1) / (sizes.sum() - sizes + 1)
        telling = here * np.log(np.maximum(here / elsewhere, 1))
        if self._proper_names is not None:
            telling[:, self._proper_names] = 0
        # Any wrong tag turns up once or twice, so those uses are discounted.
        best = self._best(telling * (1 - 2 / np.maximum(frequencies, 2)), 4 * count)
        # `beige (trousers)` says as much as `beige (beige trousers)`.
        repeated = self._names[column] + " "
        return [[name for name in names if not name.startswith(repeated)][:count] for names in best]

    def _frequencies(self, column: int, looks: Sequence[Ints]) -> Floats:
        uses = [self._labels[rows].indices for rows in looks]
        frequencies = np.array([np.bincount(u, minlength=len(self._names)) for u in uses], float)
        frequencies[:, column] = 0
        return frequencies

    def _best(self, merits: Floats, count: int) -> list[list[str]]:
        ranked = np.argsort(-merits, kind="stable")[:, :count]
        return [
            [self._names[label] for label in labels if merit[label] > 0]
            for merit, labels in zip(merits, ranked, strict=True)
        ]
