"""The small pieces, each against its definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, norm
from sklearn.metrics import pairwise

from cl_service.errors import UserError
from cl_service.learning.feedback import kernels, selection
from cl_service.learning.feedback.features import Whitening, principal_axes
from cl_service.learning.feedback.precision import estimate_precision
from cl_service.learning.feedback.propagation import propagate
from cl_service.learning.feedback.strategy import Strategy
from cl_service.learning.feedback.vectors import best, unit, widen


def test_widening_is_exact_for_every_finite_half():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    assert np.array_equal(widen(halves), halves.astype(np.float32))


@given(st.lists(st.integers(-5, 5)), st.integers(0, 12))
def test_best_gives_the_highest_scores_in_order(values, count):
    scores = np.array(values, float)
    assert scores[best(scores, count)].tolist() == sorted(values, reverse=True)[:count]


def test_kernels_match_their_definitions():
    points = unit(np.random.default_rng(0).random((6, 5)))
    histograms = points / points.sum(1, keepdims=True)
    expected = {
        "linear": pairwise.linear_kernel(points),
        "gaussian": pairwise.rbf_kernel(points, gamma=1),
        "polynomial": pairwise.polynomial_kernel(points, gamma=0.5, coef0=0.5),
        "sigmoid": pairwise.sigmoid_kernel(points, gamma=1, coef0=0),
        "triangular": 1 - pairwise.euclidean_distances(points) / 2,
        "chi2": pairwise.chi2_kernel(histograms),
    }
    for name, kernel in kernels.KERNELS.items():
        assert kernel(points, points) == pytest.approx(expected[name], abs=1e-6), name
    with pytest.raises(UserError, match="never negative"):
        kernels.chi2(points, -points)


def test_expectation_propagation_is_close_to_the_true_posterior():
    generator = np.random.default_rng(0)
    points = generator.standard_normal((4, 3))
    covariance, mean = points @ points.T + np.eye(4), np.full(4, -1.0)
    relevant = np.array([True, False, True, False])
    draws = generator.multivariate_normal(mean, covariance, 200_000)
    likelihood = norm.cdf(np.where(relevant, draws, -draws)).prod(1)
    true_variance = np.cov(draws.T, aweights=likelihood).diagonal()

    coefficients, factor = propagate(covariance, mean, relevant)
    variance = covariance.diagonal() - ((factor @ covariance) ** 2).sum(0)
    assert mean + covariance @ coefficients == pytest.approx(
        np.average(draws, 0, likelihood), abs=0.05
    )
    assert variance == pytest.approx(true_variance, rel=0.1)


def test_diversity_passes_over_a_near_copy():
    points = unit(np.array([[1, 0], [1, 0.01], [0, 1.0]]))
    picks = selection.diversify(np.array([0, 0.1, 0.3]), 2, lambda p: points[p] @ points[p].T)
    assert picks.tolist() == [0, 2]


@pytest.mark.parametrize(("answers", "rank"), [([1, 1, 1], 6), ([1, 1, 0], 2), ([0, 0, 1], 2)])
def test_boundary_correction_goes_further_after_each_yes(answers, rank):
    candidates = selection.Candidates(np.arange(10), -np.arange(10.0), 1, None, None)
    corrected = selection.correct_boundary(candidates, np.array(answers, bool))
    assert selection.uncertainty(corrected).argmin() == rank


@pytest.mark.parametrize(("correct", "checked"), [(0, 10), (17, 20), (20, 20)])
def test_the_interval_is_clopper_and_pearsons(correct, checked):
    found = estimate_precision(correct, checked)
    assert (found.low, found.high) == pytest.approx(binomtest(correct, checked).proportion_ci())


def test_a_strategy_fills_in_the_parts_left_out():
    assert Strategy.parse("Linear + diversity") == Strategy.parse(
        "svm+linear+uncertainty+diversity"
    )
    assert Strategy.parse("gp") == Strategy.parse("gp+lookahead")


@pytest.mark.parametrize("name", ["", "svn", "svm+knn", "gp+linear", "svm+lookahead"])
def test_a_senseless_strategy_is_refused(name):
    with pytest.raises(UserError):
        Strategy.parse(name)


@pytest.mark.parametrize("width", [8, 300])
def test_the_sketch_is_the_whitened_vectors_on_the_leading_axes(width):
    scales = np.geomspace(1, 0.05, width)
    vectors = (np.random.default_rng(0).normal(size=(500, width)) * scales).astype(np.float32)
    whiten = Whitening(principal_axes(vectors))
    assert whiten.on_axes(vectors) == pytest.approx(whiten(vectors) @ whiten.axes.T, abs=1e-4)


def test_equal_scores_keep_their_order_at_the_cut():
    assert best(np.tile([1.0, 2.0], 50), 3).tolist() == [1, 3, 5]
