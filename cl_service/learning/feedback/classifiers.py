"""The supervised classifiers of the RETIN slides. scikit-learn loads only when one is used."""

import numpy as np
from scipy.special import logsumexp

from cl_service.arrays import Bools, Floats
from cl_service.learning.feedback.training_set import Scorer, TrainingSet

COST = 10.0
VOTERS = 5


def solve_svm(gram: Floats, relevant: Bools, costs: Floats | None = None) -> tuple[Floats, float]:
    """The signed dual coefficients (n,) and the bias. `costs` weigh each point's slack."""
    from sklearn.svm import SVC

    machine = SVC(C=COST, kernel="precomputed").fit(gram, relevant, sample_weight=costs)
    coefficients = np.zeros(len(relevant), np.float32)
    coefficients[machine.support_] = machine.dual_coef_[0]
    return coefficients, float(machine.intercept_[0])


def svm(training: TrainingSet) -> Scorer:
    kernel, judged = training.kernel, training.judged
    coefficients, bias = solve_svm(kernel(judged, judged), training.relevant)
    return lambda points: kernel(points, judged) @ coefficients + bias


def bayes(training: TrainingSet) -> Scorer:
    """The log-ratio of the two classes' Parzen densities, in the kernel's own space."""
    gram = training.kernel(training.judged, training.judged)
    # Half the mean squared distance between judged images, and a window well within that.
    window = max(float(gram.diagonal().mean() - gram.mean()), 1e-6) / 8

    def score(points: Floats) -> Floats:
        closeness = training.kernel(points, training.judged) / window
        relevant, other = (
            logsumexp(closeness[:, side], axis=1) - np.log(side.sum())
            for side in (training.relevant, ~training.relevant)
        )
        return np.asarray(relevant - other)

    return score


def knn(training: TrainingSet) -> Scorer:
    """The vote of the nearest judged images. Likeness to a relevant one breaks ties."""
    signs = np.where(training.relevant, 1.0, -1.0)

    def score(points: Floats) -> Floats:
        closeness = training.kernel(points, training.judged)
        votes = signs[np.argsort(-closeness, axis=1)[:, :VOTERS]].mean(1)
        return np.asarray(votes + closeness[:, training.relevant].max(1) / VOTERS)

    return score
