import numpy as np
import pytest

from cl_service.learning.grouping import relate
from tests.learning.worlds import make_world

WORLD = make_world()


def related(mixtures, positives):
    weights = [np.array([mixture]) @ WORLD.directions[:4] for mixture in mixtures.values()]
    biases = [np.zeros(1)] * len(weights)
    return weights, relate(WORLD.embeddings, weights, biases, list(mixtures), positives)


def test_near_duplicates_share_a_leader_and_companions_do_not():
    mixtures = {
        "street market": [1, 0.4, 0, 0],
        "market": [1, 0, 0, 0],
        "bazaar": [1, 0, 0, 0.05],
        "fruit": [1, 0, 0.4, 0],
        "stock market": [0.2, 0, 0, 1],
    }
    weights, relations = related(mixtures, [20, 90, 10, 50, 10])
    assert relations.leaders.tolist() == [1, 1, 1, 3, 4]
    correlations = np.corrcoef(np.concatenate(weights) @ WORLD.embeddings.T)
    expected = np.take_along_axis(correlations, relations.neighbours, 1)
    assert relations.similarities == pytest.approx(expected, abs=1e-3)
    assert relations.neighbours[1].tolist()[::3] == [2, 4]


@pytest.mark.parametrize("count", [5, 30])
def test_similarity_is_the_correlation_with_fewer_or_more_concepts_than_dimensions(count):
    sample, weights = WORLD.embeddings[:, :12], np.random.default_rng(0).normal(size=(count, 1, 12))
    relations = relate(sample, weights, np.zeros((count, 1)), ["a"] * count, [1] * count)
    expected = np.take_along_axis(np.corrcoef(weights[:, 0] @ sample.T), relations.neighbours, 1)
    assert relations.similarities == pytest.approx(expected, abs=1e-3)


def test_a_lone_concept_leads_itself():
    _, relations = related({"market": [1, 0, 0, 0]}, [5])
    assert (relations.leaders.tolist(), relations.neighbours.shape) == ([0], (1, 0))
