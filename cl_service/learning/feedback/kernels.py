"""Kernels between the rows of (n, d) and (m, d) matrices of unit vectors."""

from collections.abc import Callable

import numpy as np

from cl_service.arrays import Floats
from cl_service.errors import UserError

Kernel = Callable[[Floats, Floats], Floats]


def linear(left: Floats, right: Floats) -> Floats:
    return left @ right.T


def gaussian(left: Floats, right: Floats) -> Floats:
    """exp(−|x − y|²)."""
    return np.exp(2 * (linear(left, right) - 1))


def polynomial(left: Floats, right: Floats) -> Floats:
    return ((1 + linear(left, right)) / 2) ** 3


def sigmoid(left: Floats, right: Floats) -> Floats:
    return np.tanh(linear(left, right))


def triangular(left: Floats, right: Floats) -> Floats:
    """1 − |x − y| / 2, which is zero at the far side of the sphere."""
    return np.asarray(1 - np.sqrt((2 - 2 * linear(left, right)).clip(min=0)) / 2)


def chi2(left: Floats, right: Floats) -> Floats:
    """The Gaussian of the χ² distance between the rows, taken as histograms."""
    from sklearn.metrics.pairwise import chi2_kernel

    if (left < 0).any() or (right < 0).any():
        raise UserError(
            "The chi2 kernel needs features that are never negative, such as histograms. "
            "Use the gaussian kernel with these embeddings."
        )
    return np.asarray(chi2_kernel(*(rows / rows.sum(1, keepdims=True) for rows in (left, right))))


KERNELS: dict[str, Kernel] = {
    kernel.__name__: kernel for kernel in (gaussian, linear, polynomial, sigmoid, triangular, chi2)
}
