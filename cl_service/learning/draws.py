"""Random numbers that belong to a picture, so that samples hold still as others come and go."""

import numpy as np

from cl_service.arrays import Floats, Ints

# Enough of an embedding to tell it from the others.
VALUES_HASHED = 32


def tickets(embeddings: Floats) -> Ints:
    """(N,) a 64-bit hash of each row."""
    step = max(embeddings.shape[1] // VALUES_HASHED, 1)
    values = np.ascontiguousarray(embeddings[:, ::step], np.float16).view(np.uint16)
    factors = _mixed(np.arange(1, values.shape[1] + 1, dtype=np.uint64))
    hashes: Ints = np.einsum("nd,d->n", values, factors)
    return hashes


def uniform(hashes: Ints, key: int) -> Floats:
    """(n,) a number from 0 to 1 for each hash, unrelated to those under another key."""
    draws: Floats = (_mixed(_mixed(hashes) + np.uint64(key)) >> 11) / 2.0**53
    return draws


def _mixed(numbers: Ints) -> Ints:
    """The output function of SplitMix64."""
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        numbers = (numbers ^ numbers >> shift) * np.uint64(factor)
    return numbers ^ numbers >> 31
