"""Long-term learning: past sessions change how alike two images are.

Every method returns vectors whose inner products are the new similarities, so the N × N matrix of
the RETIN slides is never formed, and stays positive semi-definite by construction.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import expit

from cl_service.arrays import Bools, Floats, Ints
from cl_service.learning.feedback.lesson import Lesson
from cl_service.learning.feedback.posterior import Posterior
from cl_service.learning.feedback.space import Learned, Space
from cl_service.learning.feedback.vectors import best, split, unit

MAX_TERMS = 256
RATE = 0.5
"""The slides' ρ: how much of the way one session moves its images."""
REPULSION = 0.1
"""The slides' γ: an irrelevant image says far less than a relevant one."""
REINFORCEMENT = 1.0
"""The slides' b."""
MEMBERS, FLOOR = 2000, 0.1
"""A topic moves at most so many images, each at least this probably relevant."""
SAME_TOPIC = 0.5
"""The cosine between two sessions' members from which they are taken to seek one thing."""
MAX_JUDGEMENTS = 1000
"""Of one topic, since the cost of a fit grows with their cube."""
JUDGED = 4.0
"""The log-odds that a judgement adds for its own image, beyond what the classifier makes of it."""


def gram_update(factor: Floats, judged: Ints, relevant: Bools) -> Floats:
    """F' with F'F'ᵀ = (1 − ρ)K + ρ(TKTᵀ + b·uuᵀ), where K = FFᵀ.

    T replaces each relevant row by their mean, so TF = F + D with D zero elsewhere, and the sum is
    (F + ρD)(F + ρD)ᵀ + ρ(1 − ρ)DDᵀ + ρb·uuᵀ: a move, and at most one term for each relevant row.
    """
    chosen = judged[relevant]
    moves = factor[chosen].mean(0) - factor[chosen]
    left, strengths, _ = np.linalg.svd(moves, full_matrices=False)
    terms = np.zeros((len(factor), len(strengths) + 1), factor.dtype)
    terms[chosen, :-1] = np.sqrt(RATE * (1 - RATE)) * left * strengths
    terms[judged, -1] = np.sqrt(RATE * REINFORCEMENT) * np.where(relevant, 1, -REPULSION)
    updated = np.hstack([factor, terms])
    updated[chosen, : factor.shape[1]] += RATE * moves
    return updated


def gram(space: Space, lessons: Sequence[Lesson]) -> Learned:
    """RETIN's Gram-matrix update, keeping the strongest `MAX_TERMS` of its low-rank terms."""
    rows = _judged_rows(lessons)
    factor = space.originals(rows)
    for number, lesson in enumerate(lessons, 1):
        factor = gram_update(factor, np.searchsorted(rows, lesson.rows), lesson.relevant)
        if factor.shape[1] > space.width + MAX_TERMS * (1 if number == len(lessons) else 2):
            heads, terms = np.hsplit(factor, [space.width])
            factor = np.hstack([heads, terms @ np.linalg.eigh(terms.T @ terms)[1][:, -MAX_TERMS:]])
    return Learned(rows, unit(factor).astype(np.float16))


def vectors(space: Space, lessons: Sequence[Lesson]) -> Learned:
    """RETIN's vector-based method: relevant images move to their centre, the others from it."""
    rows = _judged_rows(lessons)
    moved = space.originals(rows)
    for lesson in lessons:
        judged = np.searchsorted(rows, lesson.rows)
        centre = moved[judged[lesson.relevant]].mean(0)
        steps = RATE * np.where(lesson.relevant, 1, -REPULSION)[:, None]
        moved[judged] = unit(moved[judged] + steps * (centre - moved[judged]))
    return Learned(rows, moved.astype(np.float16))


def topics(space: Space, lessons: Sequence[Lesson]) -> Learned:
    """Sessions that sought the same thing are pooled into a topic, and each topic is one term.

    An image's term is its probability under a classifier fitted to all the topic's judgements, so
    images that nobody judged gain too, and a wrong judgement is outvoted. The judged images also
    move as in `vectors`.
    """
    members = sparse.vstack([_members(space, lesson) for lesson in lessons]).tocsr()
    groups = _group(members)[:MAX_TERMS]
    columns = [
        _members(space, _pool([lessons[number] for number in group]))
        if len(group) > 1
        else members[group]
        for group in groups
    ]
    terms = sparse.vstack(columns).T.tocsr()
    drawn = vectors(space, lessons)
    rows = np.union1d(np.flatnonzero(np.diff(terms.indptr)), drawn.rows)
    heads = Space(space.embeddings, drawn)
    moved = np.empty((len(rows), space.width + len(groups)), np.float16)
    for places in split(np.arange(len(rows))):
        part = rows[places]
        moved[places] = unit(np.hstack([heads.vectors(part), terms[part].toarray()]))
    return Learned(rows, moved)


METHODS: dict[str, Callable[[Space, Sequence[Lesson]], Learned]] = {
    method.__name__: method for method in (topics, gram, vectors)
}


def consolidate(space: Space, lessons: Sequence[Lesson], method: str = "topics") -> Learned:
    """Learns afresh from `lessons`, oldest first. One with no relevant image teaches nothing."""
    lessons = [lesson for lesson in lessons if lesson.relevant.any()]
    if not lessons:
        return Learned(space.rows[:0], space.embeddings[:0])
    return METHODS[method](space, lessons)


def _judged_rows(lessons: Sequence[Lesson]) -> Ints:
    return np.unique(np.concatenate([lesson.rows for lesson in lessons]))


def _members(space: Space, lesson: Lesson) -> sparse.csr_array:
    """(1, N): how probably each image is relevant, zero for all but the most probable."""
    posterior = Posterior(space, lesson)
    rows = np.union1d(posterior.shortlist(), lesson.rows)
    log_odds = posterior.log_odds(rows)
    log_odds[np.searchsorted(rows, lesson.rows)] += np.where(lesson.relevant, JUDGED, -JUDGED)
    kept = best(log_odds, MEMBERS)
    kept = kept[expit(log_odds[kept]) > FLOOR]
    places = np.zeros(len(kept), int), rows[kept]
    return sparse.csr_array((expit(log_odds[kept]), places), (1, space.size), np.float32)


def _group(members: sparse.csr_array) -> list[list[int]]:
    """Average-link clusters of the sessions by their members, largest first."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if members.shape[0] == 1:
        return [[0]]
    overlaps = (members @ members.T).toarray()
    lengths = np.sqrt(overlaps.diagonal()).clip(min=1e-6)
    distances = (1 - overlaps / lengths / lengths[:, None]).clip(min=0)
    tree = linkage(distances[np.triu_indices(len(lengths), 1)], "average")
    clusters = fcluster(tree, 1 - SAME_TOPIC, "distance")
    groups = [np.flatnonzero(clusters == cluster).tolist() for cluster in np.unique(clusters)]
    return sorted(groups, key=lambda group: (-len(group), -group[-1]))


def _pool(lessons: Sequence[Lesson]) -> Lesson:
    """The latest lesson, with every image judged as most of the lessons judged it."""
    rows, places = np.unique(np.concatenate([own.rows for own in lessons]), return_inverse=True)
    votes = np.bincount(places, np.concatenate([2.0 * own.relevant - 1 for own in lessons]))
    kept = best(np.abs(votes), min(MAX_JUDGEMENTS, int(np.count_nonzero(votes))))
    return replace(lessons[-1], rows=rows[kept], relevant=votes[kept] > 0)
