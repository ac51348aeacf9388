"""What all labels share: the spread of the collection's embeddings."""

import numpy as np
import torch
from torch import Tensor

from cl_service.arrays import Floats, Ints
from cl_service.learning import draws
from cl_service.learning.scoring import CHUNK_ROWS, as_tensor, mean_of, sum_of

COVARIANCE_ROWS = 16_384
SAMPLE_ROWS = 4096
SHRINKAGE = 3.0


class Background:
    """The mean and covariance of the embeddings, a sample of them, and each row's leverage.

    Every detector is `metric` times a weighted sum of centred embeddings. What a row adds to its
    own score is then its weight times its leverage, so scores as if the row had been held out
    take a subtraction rather than another fit.
    """

    def __init__(self, embeddings: Floats, groups: Ints, seed: int) -> None:
        self.embeddings = embeddings
        self.count = len(embeddings)
        _, self.groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        self.mates = sizes[self.groups] - 1
        self.mean = mean_of(embeddings)

        self.tickets = draws.tickets(embeddings)
        shuffled = np.argsort(draws.uniform(self.tickets, seed))
        self.sample_rows = np.sort(shuffled[:SAMPLE_ROWS])
        self.sample = self.centred(self.sample_rows)
        drawn = self.centred(np.sort(shuffled[:COVARIANCE_ROWS]))
        self.covariance = drawn.T @ drawn / len(drawn)

        shrunk = self.covariance.cpu().clone()
        shrunk.diagonal().add_(SHRINKAGE * shrunk.diagonal().mean() + 1e-9)
        self.metric = torch.cholesky_inverse(torch.linalg.cholesky(shrunk)).to(drawn.device)
        self._members = np.argsort(self.groups, kind="stable")
        self._starts = np.concatenate([[0], sizes.cumsum()])
        # Measured on demand: learning one label again needs few rows' leverages.
        self._own_leverage, self._mate_leverage = np.full((2, self.count), np.nan, np.float32)

    def centred(self, rows: Ints) -> Tensor:
        """(n, d) these rows less the mean."""
        return as_tensor(self.embeddings.take(rows, axis=0)).sub_(self.mean)

    def total(self, rows: Ints) -> Tensor:
        """(d,) the sum of these centred rows."""
        return sum_of(map(self.centred, _parts(rows)))

    def project(self, rows: Ints, directions: Tensor) -> Floats:
        """(M, n) the products of directions (M, d) with these centred rows."""
        products = directions.new_empty(len(directions), len(rows))
        for part, place in zip(_parts(rows), products.split(CHUNK_ROWS, 1), strict=True):
            place.copy_(directions @ self.centred(part).T)
        return products.cpu().numpy()

    def spread(self, directions: Tensor) -> Tensor:
        """(M, 1) the standard deviation of the responses to directions (M, d); never zero."""
        variances = ((directions @ self.covariance) * directions).sum(1, keepdim=True)
        return variances.clamp(min=1e-12).sqrt()

    def leak(self, rows: Ints, coefficients: Floats) -> Floats:
        """(n,) what each row and its group add to its score, given the rows' weights in the sum."""
        unmeasured = rows[np.isnan(self._own_leverage[rows])]
        if len(unmeasured):
            self._measure(np.unique(self.groups[unmeasured]))
        leak: Floats = coefficients * self._own_leverage[rows]
        grouped = np.flatnonzero(self.mates[rows])
        if len(grouped):
            _, groups = np.unique(self.groups[rows[grouped]], return_inverse=True)
            of_mates = np.bincount(groups, coefficients[grouped])[groups] - coefficients[grouped]
            leak[grouped] += of_mates * self._mate_leverage[rows[grouped]]
        return leak

    def _measure(self, wanted: Ints) -> None:
        """For these groups' rows x: xᵀ metric x, and xᵀ metric (the mean of x's mates)."""
        for rows in _parts(self._rows_of(wanted)):
            groups, places = np.unique(self.groups[rows], return_inverse=True)
            centred = self.centred(rows)
            local = torch.from_numpy(places).to(centred.device)
            totals = centred.new_zeros(len(groups), centred.shape[1]).index_add_(0, local, centred)
            for end in (0, -1):  # These two groups may go on in the neighbouring parts.
                totals[end] = self.total(self._rows_of(groups[[end]]))
            scaled = centred @ self.metric
            own = (scaled * centred).sum(1).cpu().numpy()
            with_group = (scaled * totals[local]).sum(1).cpu().numpy()
            self._own_leverage[rows] = own
            self._mate_leverage[rows] = (with_group - own) / np.maximum(self.mates[rows], 1)

    def _rows_of(self, groups: Ints) -> Ints:
        """The members of these groups, group by group."""
        sizes = self._starts[groups + 1] - self._starts[groups]
        shifts = self._starts[groups] - (sizes.cumsum() - sizes)
        rows: Ints = self._members[np.repeat(shifts, sizes) + np.arange(sizes.sum())]
        return rows


def _parts(rows: Ints) -> list[Ints]:
    return [rows[start : start + CHUNK_ROWS] for start in range(0, len(rows) or 1, CHUNK_ROWS)]
