"""Expectation propagation for Gaussian-process classification with a probit likelihood.

Rasmussen and Williams, Gaussian Processes for Machine Learning, section 3.6, with every site
updated at once.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.special import log_ndtr

from cl_service.arrays import Bools, Floats

SWEEPS = 5
DAMPING = 0.8


def propagate(covariance: Floats, mean: Floats, relevant: Bools) -> tuple[Floats, Floats]:
    """Coefficients α (n,) and a factor A (n, n) of the posterior, given the prior at n judgements.

    Where the prior covariance with the judged images is k, the mean rises by k·α and the variance
    falls by |Ak|².
    """
    count = len(relevant)
    if count == 0:
        return np.empty(0), np.empty((0, 0))
    signs = np.where(relevant, 1.0, -1.0)
    precision, pull, shift = np.zeros((3, count))
    variance = covariance.diagonal()
    for _ in range(SWEEPS):
        cavity_variance = 1 / (1 / variance - precision)
        cavity_shift = cavity_variance * (shift / variance - pull)
        spread = np.sqrt(1 + cavity_variance)
        margin = signs * (mean + cavity_shift) / spread
        hazard = np.exp(-(margin**2) / 2 - log_ndtr(margin)) / np.sqrt(2 * np.pi)
        new_shift = cavity_shift + signs * cavity_variance * hazard / spread
        new_variance = cavity_variance - (cavity_variance / spread) ** 2 * hazard * (
            margin + hazard
        )
        precision += DAMPING * (1 / new_variance - 1 / cavity_variance - precision)
        pull += DAMPING * (new_shift / new_variance - cavity_shift / cavity_variance - pull)

        root = np.sqrt(precision.clip(min=1e-6))
        lower = np.linalg.cholesky(np.eye(count) + root[:, None] * covariance * root)
        inverse = lapack.dtrtri(lower, lower=True)[0]
        factor = inverse * root
        coefficients = pull - factor.T @ (factor @ (covariance @ pull))
        shift = covariance @ coefficients
        variance = (1 - (inverse**2).sum(0)) / root**2
    return coefficients, factor
