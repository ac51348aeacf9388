import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from cl_service.learning.metrics import average_precisions, precision_curve


@given(seed=st.integers(0, 999), levels=st.sampled_from([1, 3, 1000]))
def test_average_precision_is_that_of_scikit_learn(seed, levels):
    rng = np.random.default_rng(seed)
    scores, truth = rng.integers(levels, size=(30, 2)).astype(float), rng.random((30, 2)) < 0.3
    truth[0] = True
    expected = [[average_precision_score(shown, own) for own in scores.T] for shown in truth.T]
    assert average_precisions(scores, truth) == pytest.approx(np.array(expected))


def test_the_curve_steps_down_at_each_positive():
    curve = precision_curve(np.array([4.0, 3, 2, 1]), np.array([True, False, False, True]))
    assert curve.tolist() == [1] * 50 + [0.5] * 50
