from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cl_service.learning import scoring
from cl_service.learning.scoring import responses, score_matches


@given(
    rows=st.integers(0, 90),
    floors=st.lists(st.sampled_from([-np.inf, -2.0, 0.0, 7.0, np.inf]), max_size=4),
    keep_best=st.sampled_from([0, 1, 5, 20]),
    seed=st.integers(0, 99),
)
def test_matches_are_exactly_the_pairs_above_the_lowered_floors(rows, floors, keep_best, seed):
    rng = np.random.default_rng(seed)
    # Small integers add up exactly, and tie often.
    embeddings = rng.integers(-2, 3, (rows, 6)).astype(np.float16)
    weights = [rng.integers(-2, 3, (rng.integers(1, 4), 6)).astype(np.float16) for _ in floors]
    biases = [rng.integers(-2, 3, len(own)).astype(np.float32) for own in weights]
    expected = np.empty((len(floors), rows))
    for concept, (own, offsets) in enumerate(zip(weights, biases, strict=True)):
        expected[concept] = (embeddings @ own.T + offsets).max(1)
    lowered = np.array(floors)
    if keep_best:
        last = np.sort(expected)[:, -keep_best] if rows >= keep_best else -np.inf
        lowered = np.minimum(lowered, last)

    with patch.object(scoring, "CHUNK_ROWS", 8):
        assert np.array_equal(responses(embeddings, weights, biases), expected.T)
        found = score_matches(embeddings, weights, biases, np.array(floors), keep_best)
    assert np.array_equal(found.floors, lowered)
    assert np.array_equal([found.concepts, found.rows], np.nonzero(expected >= lowered[:, None]))
    assert np.array_equal(found.scores, expected[found.concepts, found.rows])
