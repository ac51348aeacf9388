"""The supervised classifiers of the RETIN slides. scikit-learn loads only when one is used."""

import numpy as np
from scipy.special import logsumexp

from cl_service.arrays import Bools, Floats
from cl_service.learning.feedback.problem import Problem, Scorer

COST = 10.0
VOTERS = 5


def solve_svm(gram: Floats, relevant: Bools, costs: Floats | None = None) -> tuple[Floats, float]:
    """The signed dual coefficients (n,) and the bias. `costs` weigh each point's slack."""
    from sklearn.svm import SVC

    machine = SVC(C=COST, kernel="precomputed").fit(gram, relevant, sample_weight=costs)
    coefficients = np.zeros(len(relevant), np.float32)
    coefficients[machine.support_] = machine.dual_coef_[0]
    return coefficients, float(machine.intercept_[0])


def svm(problem: Problem) -> Scorer:
    kernel, judged = problem.kernel, problem.judged
    coefficients, bias = solve_svm(kernel(judged, judged), problem.relevant)
    return lambda points: kernel(points, judged) @ coefficients + bias


def bayes(problem: Problem) -> Scorer:
    """The log-ratio of the two classes' Parzen densities, in the kernel's own space."""
    gram = problem.kernel(problem.judged, problem.judged)
    # Half the mean squared distance between judged images, and a window well within that.
    window = max(float(gram.diagonal().mean() - gram.mean()), 1e-6) / 8

    def score(points: Floats) -> Floats:
        closeness = problem.kernel(points, problem.judged) / window
        relevant, other = (
            logsumexp(closeness[:, side], axis=1) - np.log(side.sum())
            for side in (problem.relevant, ~problem.relevant)
        )
        return np.asarray(relevant - other)

    return score


def knn(problem: Problem) -> Scorer:
    """The vote of the nearest judged images. Likeness to a relevant one breaks ties."""
    signs = np.where(problem.relevant, 1.0, -1.0)

    def score(points: Floats) -> Floats:
        closeness = problem.kernel(points, problem.judged)
        votes = signs[np.argsort(-closeness, axis=1)[:, :VOTERS]].mean(1)
        return np.asarray(votes + closeness[:, problem.relevant].max(1) / VOTERS)

    return score
