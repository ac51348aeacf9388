import numpy as np
import pytest

from cl_service.learning.feedback.space import Space
from cl_service.learning.feedback.vectors import unit
from tests.benchmarks.feedback_parts import user


@pytest.fixture(scope="session")
def clusters():
    """A space of eight noisy clusters, and the members of each."""
    generator = np.random.default_rng(0)
    owners = generator.integers(8, size=400)
    vectors = generator.standard_normal((8, 32))[owners] + 1.2 * generator.standard_normal(
        (400, 32)
    )
    return Space(unit(vectors).astype(np.float16)), [owners == owner for owner in range(8)]


@pytest.fixture(scope="session")
def corel():
    """Every other image of Corel-5k, and the members of each category."""
    embeddings, categories = user.load("corel5k", "dinov2", "category")
    return Space(embeddings[::2]), [members[::2] for members in categories.values()]
