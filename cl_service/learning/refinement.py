"""Max-margin refinement of the first detectors, on labels that are only probable."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cl_service.arrays import Floats, Ints
from cl_service.learning import draws
from cl_service.learning.assessment import Assessment
from cl_service.learning.background import Background
from cl_service.learning.svm import Solver, SvmProblem

# The weights are drawn towards these multiples of the first detector and of its text part,
START_SHARE = 0.15
TEXT_SHARE = 0.2
# and this strongly, against a loss that is averaged over the positives.
REGULARISATION = 80.0
JUDGEMENT_WEIGHT = 3.0
HARD_PER_POSITIVE = 3
FEWEST_HARD = 200
MOST_POSITIVES = 1000
ITERATIONS = 8


def refine(
    background: Background, assessments: Sequence[Assessment], rngs: Sequence[np.random.Generator]
) -> list[tuple[Tensor, Floats]]:
    """For each label a standardised detector (d,), and the held-out scores of its pool (n,).

    An image pulls as a positive by its probability of presence and as a negative by the rest. So
    a wrong tag is no positive, and a hard negative that probably shows the concept no negative.
    """
    # Relative to the variance that the metric leaves, so that one setting suits every encoder.
    variance = float((background.metric * background.covariance).sum(1).mean())
    freedom = 1 / (REGULARISATION * variance + 1e-9)
    places, problems = [], []
    for assessment, rng in zip(assessments, rngs, strict=True):
        pool = assessment.pool
        lots = draws.uniform(background.tickets[pool.rows], int(rng.integers(2**63)))
        members, costs = _working_set(assessment, lots)
        prior = START_SHARE * pool.start + TEXT_SHARE * pool.text
        places.append(members)
        problems.append(
            SvmProblem(pool.rows[members], costs, torch.cat([prior, -prior.new_ones(1)]))
        )
    machines = Solver(background.centred, background.metric * freedom, ITERATIONS).solve(problems)

    directions = torch.stack([machine.weights for machine in machines])
    spreads = background.spread(directions)[:, 0].tolist()
    refined = []
    for assessment, members, machine, spread in zip(
        assessments, places, machines, spreads, strict=True
    ):
        pool, direction = assessment.pool, machine.weights / spread
        coefficients = np.zeros_like(pool.start_leak)
        coefficients[members] = machine.support * freedom
        leak = START_SHARE * pool.start_leak + background.leak(pool.rows, coefficients)
        refined.append((direction, pool.project(background, direction[None])[0] - leak / spread))
    return refined


def _working_set(assessment: Assessment, lots: Floats) -> tuple[Ints, Floats]:
    """The places in the pool to train on, and their positive and negative costs (2, n).

    Positives and hard negatives are all taken, unless they are very many. Easier negatives are
    drawn ever more thinly and weighted to match, since few of them will reach the margin.
    `lots` (n,) are the pool's random numbers.
    """
    pool = assessment.pool
    positives = max(int(pool.positive.sum()), 1)
    order = np.argsort(-assessment.scores)
    ranks = np.empty_like(pool.counts)
    ranks[order] = pool.counts[order].cumsum()
    hard = max(HARD_PER_POSITIVE * positives, FEWEST_HARD)
    shares = np.where(pool.positive, 1, np.minimum(hard / ranks, 1) ** 2)
    shares *= min(1, MOST_POSITIVES / positives)
    chances = np.where(pool.judged == 0, np.minimum(shares * pool.counts, 1), 1)
    members = np.flatnonzero(lots < chances)

    weights = (pool.counts / chances * np.where(pool.judged == 0, 1, JUDGEMENT_WEIGHT))[members]
    presence = assessment.presence[members]
    costs = np.stack([presence, 1 - presence]) * weights
    return members, costs / (2 * max(costs[0].sum(), 1))
