"""Whether two sets of embeddings can have come from one model."""

import numpy as np

from cl_service.arrays import Floats

_SAMPLE = 512
_SHUFFLES = 50
_DEVIATIONS = 4


def share_a_space(first: Floats, second: Floats) -> bool:
    """Whether (n, d) and (m, d) unit vectors lie along the same directions, beyond chance.

    Another model's dimensions mean other things, so shuffling one side's shows what chance gives.
    """
    if not len(first) or not len(second):
        return False
    one, other = (each[:: 1 + len(each) // _SAMPLE].astype(np.float32) for each in (first, second))
    rng = np.random.default_rng(0)

    def overlap(vectors: Floats) -> float:
        return float(np.mean(np.square(one @ vectors.T)))

    chance = [overlap(other[:, rng.permutation(other.shape[1])]) for _ in range(_SHUFFLES)]
    return bool(overlap(other) > np.mean(chance) + _DEVIATIONS * np.std(chance))
