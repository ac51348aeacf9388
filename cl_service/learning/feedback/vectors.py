"""Row-wise operations on embedding matrices, in NumPy alone so that commands start at once."""

import numpy as np

from cl_service.arrays import Floats, Ints

CHUNK_ROWS = 2048


def unit(vectors: Floats) -> Floats:
    """Each row at length one. A zero row stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-12))


def widen(values: Floats) -> Floats:
    """Finite values as a float32 copy. Moving float16's bits is thrice as fast as `astype`."""
    if values.dtype != np.float16:
        return values.astype(np.float32)
    bits = np.asarray(values).view(np.int16).astype(np.int32)
    bits <<= 13
    bits &= ~0x70000000  # the copies of the sign that landed in the exponent
    wide = bits.view(np.float32)
    wide *= 2.0**112  # the difference between the two exponent biases
    return wide


def split(rows: Ints) -> list[Ints]:
    """Runs of at most `CHUNK_ROWS`: always at least one, though it may be empty."""
    return np.split(rows, range(CHUNK_ROWS, len(rows), CHUNK_ROWS))


def best(scores: Floats, count: int) -> Ints:
    """The places of the `count` highest scores, highest first, and the earlier of equals."""
    least = np.partition(scores, -count)[-count] if 0 < count < len(scores) else -np.inf
    places = np.flatnonzero(scores >= least)
    return places[np.argsort(-scores[places], kind="stable")[:count]]
