"""A session's ranking as the few linear detectors, on the original embeddings, that SQL needs."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from cl_service.arrays import Floats, Ints
from cl_service.learning.feedback.round import Round
from cl_service.learning.feedback.vectors import best

THRESHOLD = float(np.log(1 / 3))
"""A probability of one in four. F1 peaks where the probability is half the F1 to be had."""
SIZES = (1, 1, 1, 3, 6, 10)
"""The number of detectors in each attempt. Each attends more to what the last one misplaced."""
AGREEMENT = 0.95
"""The share of the session's best images that the detectors should put among their best."""
TOP = 100
LEADERS, BACKGROUND = 2000, 3000
RIDGE = 0.05


def distil(current: Round, worded: tuple[Floats, Floats] | None = None) -> tuple[Floats, Floats]:
    """(M, d) float16 weights and (M,) biases, whose best response is the log-odds of relevance.

    `worded` is the text's own detector, for a lesson in which no image is relevant. The session
    ranks the best images high however poorly they fit, so that detector decides what matches.
    """
    start = current.posterior.start.detectors
    weights, biases = _imitate(current) if start is None or len(current.lesson.answers) else start
    if worded is not None and start is not None:
        crossing = -worded[1] / np.linalg.norm(worded[0])
        biases = biases + THRESHOLD - (np.linalg.norm(start[0]) * crossing + start[1])
    return weights.astype(np.float16), biases.astype(np.float32)


def _imitate(current: Round) -> tuple[Floats, Floats]:
    """The first attempt that reaches `AGREEMENT`, or else the one that comes closest."""
    rows, targets, importance = _targets(current)
    vectors = current.space.originals(rows)
    wanted = np.searchsorted(rows, current.ranking(min(TOP, 1 + len(rows) // 4))[0])
    attempts = []
    for size in SIZES:
        weights, biases = _fit(vectors, targets, importance, size)
        found = best((vectors @ weights.T + biases).max(1), len(wanted))
        attempts.append((np.isin(found, wanted).mean(), (weights, biases)))
        if attempts[-1][0] >= AGREEMENT:
            break
        importance[np.setxor1d(found, wanted)] *= 4
    return max(attempts, key=lambda attempt: attempt[0])[1]


def _targets(current: Round) -> tuple[Ints, Floats, Floats]:
    """Rows to fit, their log-odds, and how much each matters: the leading ones matter most."""
    space, lesson = current.space, current.lesson
    background = space.rows[:: 1 + space.size // BACKGROUND]
    rows = np.unique(np.concatenate([current.ranking(LEADERS)[0], background, lesson.rows]))
    # Any classifier's order is given the Gaussian process's probabilities, which are calibrated.
    order = best(current.scores(rows), len(rows))
    targets = np.empty(len(rows), np.float32)
    targets[order] = np.sort(current.posterior.log_odds(rows))[::-1]
    importance = np.empty_like(targets)
    importance[order] = 0.02 + 1 / (1 + (np.arange(len(rows)) / (2 * TOP)) ** 2)

    judged = np.searchsorted(rows, lesson.rows)
    yes, no = judged[lesson.relevant], judged[~lesson.relevant]
    last = targets[order[:TOP][-1]]
    targets[yes] = targets[yes].clip(min=THRESHOLD + 1)
    targets[no] = targets[no].clip(max=min(THRESHOLD - 1, last - 0.5))
    return rows, targets, importance


def _fit(vectors: Floats, targets: Floats, importance: Floats, size: int) -> tuple[Floats, Floats]:
    """Max-affine regression: each detector corrects one shared fit on the rows where it is best."""
    shared, offset = _ridge(vectors, targets, importance)
    if size == 1:
        return shared[None], np.array([offset])
    residuals = targets - vectors @ shared - offset
    # The first owners are the nearest of some leading images that are unlike each other.
    leaders = best(targets, 2 * TOP)
    likeness = vectors @ vectors[leaders].T
    seeds = [0]
    while len(seeds) < size:
        seeds.append(int(likeness[leaders][:, seeds].max(1).argmin()))
    owners = likeness[:, seeds].argmax(1)
    for _ in range(4):
        parts = [owners == owner for owner in np.unique(owners)]
        fits = [_ridge(vectors[part], residuals[part], importance[part]) for part in parts]
        weights, biases = map(np.array, zip(*fits, strict=True))
        owners = (vectors @ weights.T + biases).argmax(1)
    return shared + weights, offset + biases


def _ridge(vectors: Floats, targets: Floats, importance: Floats) -> tuple[Floats, float]:
    centre, level = (np.average(values, 0, importance) for values in (vectors, targets))
    roots = np.sqrt(importance)
    scaled = (vectors - centre) * roots[:, None]
    residuals = (targets - level) * roots
    weights: Floats
    if len(scaled) < len(centre):  # The same solution, from the smaller system.
        weights = scaled.T @ _solve_shrunk(scaled @ scaled.T, residuals)
    else:
        weights = _solve_shrunk(scaled.T @ scaled, scaled.T @ residuals)
    return weights.astype(np.float32), float(level - centre @ weights)


def _solve_shrunk(gram: Floats, values: Floats) -> Floats:
    solution: Floats = cho_solve(cho_factor(gram + RIDGE * np.eye(len(gram))), values)
    return solution
