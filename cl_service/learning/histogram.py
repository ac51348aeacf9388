"""Standardised scores in bins, so that fitting a curve costs the same for a label of any size."""

import numpy as np

from cl_service.arrays import Floats, Ints

WIDTH = 0.05
CENTRES = np.arange(-60, 81) * WIDTH
"""The middle of each bin, as the asinh of a score."""


def bin_of(scores: Floats) -> Ints:
    places = np.rint((np.arcsinh(scores) - np.float32(CENTRES[0])) / WIDTH)
    bins: Ints = places.clip(0, len(CENTRES) - 1).astype(np.intp)
    return bins


def histogram(bins: Ints, amounts: Floats) -> Floats:
    return np.bincount(bins, amounts, minlength=len(CENTRES)).astype(np.float64)
