import numpy as np

from cl_service.learning.duplicates import join_groups, near_duplicate_groups
from tests.learning.worlds import unit


def test_near_duplicates_are_found_and_nothing_else():
    rng = np.random.default_rng(0)
    originals = rng.standard_normal((5000, 64)) + 1
    copies = originals[:300] + 0.12 * rng.standard_normal((300, 64))
    groups = near_duplicate_groups(unit(np.concatenate([originals, copies])))
    assert np.array_equal(groups[:5000], np.arange(5000))
    assert (groups[5000:] == np.arange(300)).mean() > 0.98


def test_many_equal_pictures_are_one_group():
    assert not near_duplicate_groups(unit(np.ones((500, 16)))).any()
    assert near_duplicate_groups(np.empty((0, 16), np.float16)).shape == (0,)


def test_joined_groups_are_connected_components():
    joined = join_groups(np.array([7, 7, 3, 3, 9, -1]), np.array([0, 1, 1, 2, 3, 4]))
    assert joined.tolist() == [0, 0, 0, 0, 4, 5]
