"""Whether one bit a dimension is enough to find an image's neighbours."""

import torch

from cl_service.arrays import Floats
from cl_service.learning.scoring import as_tensor, chunks

QUERIES = 200
NEIGHBOURS = 10


def recall(embeddings: Floats, centre: Floats, candidates: int) -> float:
    """The share of a row's nearest rows that are among the `candidates` with most signs in common.

    The signs are those of the first `len(centre)` dimensions, less `centre`.
    """
    origin, width = as_tensor(centre), len(centre)
    queries = as_tensor(embeddings[:: 1 + len(embeddings) // QUERIES])
    query_signs = (queries[:, :width] - origin).sign()
    cosines = of_nearest = highest = queries.new_empty(len(queries), 0)
    for _, chunk in chunks(embeddings):
        agreement = query_signs @ (chunk[:, :width] - origin).sign().T
        # One more, since the nearest of all is the query itself.
        cosines, places = _best(cosines, queries @ chunk.T, NEIGHBOURS + 1)
        of_nearest = torch.cat([of_nearest, agreement], 1).gather(1, places)
        highest, _ = _best(highest, agreement, candidates + 1)
    return float((of_nearest[:, 1:] > highest[:, -1:]).float().mean())


def _best(
    so_far: torch.Tensor, more: torch.Tensor, count: int
) -> tuple[torch.Tensor, torch.Tensor]:
    both = torch.cat([so_far, more], 1)
    return both.topk(min(count, both.shape[1]))
