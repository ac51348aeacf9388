"""Scores of images under concepts: each concept's best detector response."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from cl_service.arrays import Floats, Ints
from cl_service.device import best_device

CHUNK_ROWS = 1024  # Few enough to be widened and used while they are in the processor's cache.
_Pairs = tuple[Ints, Ints, Floats]


@dataclass(frozen=True)
class Matches:
    """Every (row, concept) pair that scores at least the concept's floor, by concept, then row."""

    rows: Ints
    concepts: Ints
    scores: Floats
    floors: Floats
    expected: Floats
    """(C,) the sum of each concept's probabilities over all rows, where asked for."""


def as_tensor(values: Floats) -> torch.Tensor:
    """A float32 copy on the computing device. torch widens float16 far faster than NumPy does."""
    return torch.from_numpy(np.array(values)).to(best_device(), torch.float32)


def chunks(embeddings: Floats) -> Iterator[tuple[int, torch.Tensor]]:
    """The number of each run's first row, and its `CHUNK_ROWS` rows, valid until the next run."""
    # One buffer: a caller's small results would pin each freed chunk, gigabytes in all.
    buffer = torch.empty(embeddings[:CHUNK_ROWS].shape, dtype=torch.float32, device=best_device())
    for start in range(0, len(embeddings), CHUNK_ROWS):
        rows = torch.from_numpy(np.array(embeddings[start : start + CHUNK_ROWS]))
        yield start, buffer[: len(rows)].copy_(rows)


def sum_of(parts: Iterable[torch.Tensor]) -> torch.Tensor:
    """(d,) the sum of all the parts' rows."""
    # A list of small results would pin each part's freed memory: gigabytes, over a collection.
    return functools.reduce(torch.Tensor.add_, (part.sum(0) for part in parts))


def mean_of(embeddings: Floats) -> torch.Tensor:
    """(d,) the mean row."""
    return sum_of(chunk for _, chunk in chunks(embeddings)) / len(embeddings)


def responses(embeddings: Floats, weights: Sequence[Floats], biases: Sequence[Floats]) -> Floats:
    """(N, C) scores, given each concept's (M, d) weights and (M,) biases."""
    scores = np.empty((len(embeddings), len(weights)), np.float32)
    for start, block in _score_chunks(embeddings, weights, biases):
        scores[start : start + CHUNK_ROWS] = block.T
    return scores


def score_matches(
    embeddings: Floats,
    weights: Sequence[Floats],
    biases: Sequence[Floats],
    floors: Floats,
    keep_best: int = 0,
    *,
    with_expected: bool = False,
) -> Matches:
    """The pairs at or above `floors` (C,), each first lowered to its `keep_best`-th best score.

    One pass, in memory proportional to the result.
    """
    floors = np.asarray(floors, np.float32)
    bars = np.full_like(floors, -np.inf) if keep_best else floors
    found: list[_Pairs] = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))]
    next_pruning = 0
    expected = np.zeros(len(floors))
    for start, block in _score_chunks(embeddings, weights, biases):
        if with_expected:
            expected += torch.from_numpy(block).sigmoid().sum(1).numpy()
        if start == 0 and 0 < keep_best <= block.shape[1]:
            bars = np.minimum(floors, np.partition(block, -keep_best)[:, -keep_best])
        hits = np.flatnonzero(block >= bars[:, None]).astype(np.int32)
        concepts, rows = np.divmod(hits, block.shape[1])
        found.append((rows + start, concepts, block.ravel()[hits]))
        # The k-th best so far only rises, so raising the bars to it loses nothing. Doing that
        # whenever the rows seen have doubled admits about k new pairs per concept each time.
        if keep_best and start > next_pruning:
            best, bars = _prune(found, floors, keep_best)
            found = [best]
            next_pruning = 2 * start
    best, floors = _prune(found, floors, keep_best)
    return Matches(*best, floors, expected)


def _prune(found: list[_Pairs], floors: Floats, keep_best: int) -> tuple[_Pairs, Floats]:
    rows, concepts, scores = (np.concatenate(parts) for parts in zip(*found, strict=True))
    order = np.argsort(concepts, kind="stable")
    floors = floors.copy()
    if keep_best:
        ends = np.cumsum(np.bincount(concepts, minlength=len(floors)))
        for concept, own in enumerate(np.split(scores[order], ends)[:-1]):
            last = np.partition(own, -keep_best)[-keep_best] if len(own) >= keep_best else -np.inf
            floors[concept] = min(floors[concept], last)
    kept = order[(scores >= floors[concepts])[order]]
    return (rows[kept], concepts[kept], scores[kept]), floors


def _score_chunks(
    embeddings: Floats, weights: Sequence[Floats], biases: Sequence[Floats]
) -> Iterator[tuple[int, Floats]]:
    """(C, rows) scores for each chunk."""
    count = len(weights)
    if count == 0:
        return
    # First detectors come first: most concepts have no other, and need no maximum taken.
    matrix = as_tensor(np.concatenate([w[:1] for w in weights] + [w[1:] for w in weights]))
    offsets = as_tensor(np.concatenate([b[:1] for b in biases] + [b[1:] for b in biases]))
    owners = torch.from_numpy(np.repeat(np.arange(count), [len(w) - 1 for w in weights]))
    owners = owners.to(matrix.device)[:, None]
    for start, chunk in chunks(embeddings):
        block = torch.addmm(offsets[:, None], matrix, chunk.T)
        best, others = block[:count], block[count:]
        best.scatter_reduce_(0, owners.expand_as(others), others, "amax")
        yield start, best.cpu().numpy()
