"""Linear support vector machines with the squared hinge loss, many at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cl_service.arrays import Floats, Ints
from cl_service.device import best_device
from cl_service.learning.scoring import as_tensor

# A block is read twice an iteration, so on a CPU it should stay in the cache.
CPU_BLOCK_FLOATS = 2**22
ACCELERATOR_BLOCK_FLOATS = 2**27
LINE_SEARCH_STEPS = 3
TINY = 1e-30


@dataclass(frozen=True)
class SvmProblem:
    rows: Ints
    """(n,) its instances."""
    costs: Floats
    """(2, n) of scoring each below +1 and above -1. An instance of uncertain label has both."""
    prior: Tensor
    """(d + 1,) the weights and bias that the solution is drawn towards."""


@dataclass(frozen=True)
class Machine:
    weights: Tensor
    """(d,)"""
    bias: float
    scores: Floats
    """(n,) of the instances."""
    support: Floats
    """(n,) the dual coefficients: how hard each instance pulls the weights towards itself."""


@dataclass(frozen=True)
class Solver:
    """Preconditioned conjugate gradients on blocks of problems. With s = w·x + b, each minimises

        ½ (w − w₀)ᵀ metric⁻¹ (w − w₀) + ½ (b − b₀)² + Σ cost₊ max(0, 1 − s)² + cost₋ max(0, 1 + s)².

    With no metric and a zero prior, that is the objective of liblinear.
    """

    features: Callable[[Ints], Tensor]
    """(n, d) the instances at some rows."""
    metric: Tensor | None = None
    iterations: int = 500
    tolerance: float = 1e-4
    """A problem is solved once its gradient has shrunk by this factor."""

    def solve(self, problems: Sequence[SvmProblem]) -> list[Machine]:
        machines: dict[int, Machine] = {}
        # The largest first, so that each block fits in the memory that the last one freed.
        for block in reversed(list(_blocks(problems))):
            solved = self._solve_block([problems[index] for index in block])
            machines.update(zip(block, solved, strict=True))
        return [machines[index] for index in range(len(problems))]

    def _solve_block(self, problems: list[SvmProblem]) -> list[Machine]:
        sizes = [len(problem.rows) for problem in problems]
        rows = np.zeros((len(problems), max(sizes)), np.intp)
        costs = np.zeros((2, *rows.shape), np.float32)  # Padding costs nothing.
        for index, (problem, size) in enumerate(zip(problems, sizes, strict=True)):
            rows[index, :size], costs[:, index, :size] = problem.rows, problem.costs
        instances = self.features(rows.ravel()).unflatten(0, rows.shape)
        priors = torch.stack([problem.prior for problem in problems])
        solution, scores, support = self._descend(instances, as_tensor(costs), priors)
        biases = solution[:, -1].tolist()
        outcomes = torch.stack([scores, support], 1).cpu().numpy()
        return [
            Machine(solution[index, :-1], biases[index], *outcomes[index, :, :size])
            for index, size in enumerate(sizes)
        ]

    def _descend(
        self, instances: Tensor, costs: Tensor, priors: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Solutions (B, d + 1), scores and support (B, n), for instances (B, n, d)."""
        solution, scores = priors.clone(), _respond(instances, priors)
        # `pull` is metric⁻¹ (solution − prior) and `pull_step` is metric⁻¹ step. Keeping them up
        # to date spares inverting the metric.
        pull, step, pull_step, last_gradient = priors.new_zeros(4, *priors.shape)
        last_norm = priors.new_full((len(priors), 1), torch.inf)
        enough = None
        for _ in range(self.iterations):
            slopes, _ = _loss_derivatives(scores, *costs)
            gradient = pull + torch.cat([(slopes[:, None] @ instances)[:, 0], _sum(slopes)], 1)
            scaled = gradient
            if self.metric is not None:
                scaled = torch.cat([gradient[:, :-1] @ self.metric, gradient[:, -1:]], 1)
            norm = _sum(gradient * scaled)
            enough = norm * self.tolerance**2 if enough is None else enough
            unsolved = norm > enough
            if not unsolved.any():
                break
            momentum = ((norm - _sum(last_gradient * scaled)) / (last_norm + TINY)).clamp(min=0)
            step = (momentum * step - scaled) * unsolved
            pull_step = (momentum * pull_step - gradient) * unsolved
            last_gradient, last_norm = gradient, norm

            change = _respond(instances, step)
            penalty_slope, penalty_curvature = _sum(step * pull), _sum(step * pull_step)
            length = torch.zeros_like(norm)
            for _ in range(LINE_SEARCH_STEPS):
                moved = scores + length * change
                slopes, curvatures = _loss_derivatives(moved, *costs)
                slope = penalty_slope + length * penalty_curvature + _sum(slopes * change)
                length -= slope / (penalty_curvature + _sum(curvatures * change * change) + TINY)
            solution += length * step
            pull += length * pull_step
            scores += length * change
        slopes, _ = _loss_derivatives(scores, *costs)
        return solution, scores, -slopes


def _blocks(problems: Sequence[SvmProblem]) -> Iterator[list[int]]:
    """The places of problems of similar size, as many together as the device takes well."""
    room = CPU_BLOCK_FLOATS if best_device().type == "cpu" else ACCELERATOR_BLOCK_FLOATS
    sizes = [len(problem.rows) * len(problem.prior) for problem in problems]
    block: list[int] = []
    for index in sorted(range(len(sizes)), key=sizes.__getitem__):
        if block and (len(block) + 1) * sizes[index] > room:
            yield block
            block = []
        block.append(index)
    if block:
        yield block


def _respond(instances: Tensor, lines: Tensor) -> Tensor:
    return (lines[:, None, :-1] @ instances.mT)[:, 0] + lines[:, -1:]


def _loss_derivatives(
    scores: Tensor, positive_costs: Tensor, negative_costs: Tensor
) -> tuple[Tensor, Tensor]:
    up, down = positive_costs * (scores < 1), negative_costs * (scores > -1)
    curvatures = 2 * (up + down)
    return curvatures * scores - 2 * (up - down), curvatures


def _sum(values: Tensor) -> Tensor:
    return values.sum(1, keepdim=True)
