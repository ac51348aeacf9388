import numpy as np
from scipy.stats import kstest

from cl_service.learning import draws


def test_a_picture_keeps_its_draws_and_they_are_uniform():
    embeddings = np.random.default_rng(0).standard_normal((5000, 384)).astype(np.float16)
    one, other = (draws.uniform(draws.tickets(embeddings), key) for key in (0, 1))
    assert np.array_equal(draws.uniform(draws.tickets(embeddings[::-3]), 0), one[::-3])
    assert kstest(one, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(one, other)[0, 1]) < 0.05
