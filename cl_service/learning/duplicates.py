"""Groups of pictures so alike that one gives away the others."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cl_service.arrays import Floats, Ints
from cl_service.learning.scoring import CHUNK_ROWS, as_tensor, chunks

MIN_COSINE = 0.97
SKETCH_BYTES = 16
MAX_DIFFERING_BITS = 24
SORTINGS = 16
WINDOW = 3


def near_duplicate_groups(embeddings: Floats) -> Ints:
    """(N,) the smallest row of each row's group, in near-linear time.

    Rows are sketched by the sides of random hyperplanes that they lie on, and sorted several times
    by different parts of the sketch. Only neighbours in a sorting are compared.
    """
    count = len(embeddings)
    if count < 2:
        return np.arange(count)
    rng = np.random.default_rng(0)
    sketches = _sketch(embeddings, rng)
    words = sketches.view(np.uint64)
    pairs = []
    for _ in range(SORTINGS):
        keys = sketches.take(rng.permutation(SKETCH_BYTES)[:8], axis=1).view(np.uint64)
        order = np.argsort(keys[:, 0])
        low, high = words.take(order, axis=0).T
        for step in range(1, WINDOW + 1):
            differing = np.bitwise_count(low[step:] ^ low[:-step])
            differing += np.bitwise_count(high[step:] ^ high[:-step])
            close = np.flatnonzero(differing <= MAX_DIFFERING_BITS)
            one, other = order[close], order[close + step]
            pairs.append(np.minimum(one, other) * count + np.maximum(one, other))
    first, second = np.divmod(np.unique(np.concatenate(pairs)), count)
    alike = np.zeros(len(first), bool)
    for start in range(0, len(first), CHUNK_ROWS):
        part = slice(start, start + CHUNK_ROWS)
        cosines = (as_tensor(embeddings[first[part]]) * as_tensor(embeddings[second[part]])).sum(1)
        alike[part] = (cosines >= MIN_COSINE).cpu().numpy()
    return _components(count, first[alike], second[alike])


def join_groups(a: Ints, b: Ints) -> Ints:
    """(N,) the smallest row of each group, where rows equal in `a` or in `b` are one group."""
    rows = np.arange(len(a))
    leaders = np.concatenate([_first_rows(a), _first_rows(b)])
    return _components(len(a), np.tile(rows, 2), leaders)


def _sketch(embeddings: Floats, rng: np.random.Generator) -> Ints:
    planes = as_tensor(rng.standard_normal((embeddings.shape[1], 8 * SKETCH_BYTES)))
    # Planes through the origin would leave a narrow collection all on one side.
    centre = as_tensor(embeddings[:: 1 + len(embeddings) // CHUNK_ROWS]).mean(0) @ planes
    sketches = np.empty((len(embeddings), SKETCH_BYTES), np.uint8)
    for start, chunk in chunks(embeddings):
        sides = (chunk @ planes > centre).cpu().numpy()
        sketches[start : start + CHUNK_ROWS] = np.packbits(sides, axis=1)
    return sketches


def _components(count: int, first: Ints, second: Ints) -> Ints:
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return _first_rows(connected_components(graph, directed=False)[1])


def _first_rows(groups: Ints) -> Ints:
    _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    return first[inverse]
