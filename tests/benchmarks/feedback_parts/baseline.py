"""The peer: scikit-learn's SVC with a Gaussian kernel, asking by uncertainty and angle."""

import numpy as np
from sklearn.svm import SVC


def kernel(left, right):
    return np.exp(2 * (left @ right.T - 1))


def machine(**options):
    return SVC(C=10, **options)


def questions(vectors, costs, judged, count):
    costs = costs.copy()
    costs[judged] = np.inf
    contenders = np.argpartition(costs, 200)[:200]
    costs, closest, picks = costs[contenders], np.zeros(200), []
    for _ in range(count):
        pick = np.argmin(costs + closest)
        picks.append(contenders[pick])
        costs[pick] = np.inf
        closest = np.maximum(closest, kernel(vectors[contenders], vectors[contenders[pick]]))
    return picks


def teach(vectors, judged, answers, rounds, batch):
    """Yields the ranking before any judgement and after each round, judged images at its ends."""
    judged = list(judged)
    columns = kernel(vectors[judged], vectors)
    for _ in range(rounds + 1):
        said = answers[judged]
        if said.all():
            scores = columns.mean(0)
            costs = -scores
        else:
            fitted = machine(kernel="precomputed").fit(columns[:, judged], said)
            scores = fitted.dual_coef_[0] @ columns[fitted.support_] + fitted.intercept_[0]
            costs = np.abs(scores)
        scores[judged] += np.where(said, 100, -100)
        yield np.argsort(-scores)
        asked = questions(vectors, costs, judged, batch)
        judged += asked
        columns = np.vstack([columns, kernel(vectors[asked], vectors)])
