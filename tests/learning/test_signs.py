"""The check of whether an index of signs would find the neighbours."""

import numpy as np

from cl_service.learning import signs
from tests.data import data_path


def test_signs_find_the_neighbours_of_real_embeddings():
    vectors = np.load(data_path("coco/train.siglip2.npy"))
    assert signs.recall(vectors, vectors.mean(0, np.float32), 100) > 0.98


def test_a_few_dimensions_have_too_few_signs():
    vectors = np.random.default_rng(0).normal(size=(9000, 4))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    assert signs.recall(vectors, vectors.mean(0), 100) < 0.5
