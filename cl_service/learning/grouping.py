"""Which concepts are related, and which say the same thing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from cl_service.arrays import Floats, Ints
from cl_service.learning.scoring import as_tensor

NEIGHBOURS = 20
SAME_IF_NAMED_ALIKE = 0.75
SAME_WHATEVER_THE_NAME = 0.97
BLOCK = 1024


@dataclass(frozen=True)
class Relations:
    neighbours: Ints
    """(C, k) the most related other concepts, closest first."""
    similarities: Floats
    """(C, k) the correlation of their responses with the concept's own."""
    leaders: Ints
    """(C,) the concept that stands for each one's group of near-duplicates; often itself."""


def relate(
    sample_embeddings: Floats,
    weights: Sequence[Floats],
    biases: Sequence[Floats],
    names: Sequence[str],
    positives: Sequence[int] | Ints,
) -> Relations:
    """Compare concepts by how their detectors respond to a sample of images."""
    count = len(weights)
    if count < 2 or len(sample_embeddings) < 2:
        return Relations(np.empty((count, 0), int), np.empty((count, 0)), np.arange(count))
    profiles = _profiles(sample_embeddings, weights, biases)
    closest = []
    for start in range(0, count, BLOCK):
        correlations = profiles[start : start + BLOCK] @ profiles.T
        correlations.diagonal(start).fill_(-torch.inf)
        closest.append(correlations.topk(min(NEIGHBOURS, count - 1)))
    neighbours = torch.cat([top.indices for top in closest]).cpu().numpy()
    similarities = torch.cat([top.values for top in closest]).clamp(-1, 1).cpu().numpy()
    return Relations(neighbours, similarities, _leaders(neighbours, similarities, names, positives))


def _profiles(
    sample_embeddings: Floats, weights: Sequence[Floats], biases: Sequence[Floats]
) -> torch.Tensor:
    """(C, k) unit vectors whose products are correlations of responses over the sample."""
    sample = as_tensor(sample_embeddings)
    directions = as_tensor(np.stack([own[0] for own in weights]))
    for concept, (own, offsets) in enumerate(zip(weights, biases, strict=True)):
        if len(own) > 1:  # Each detector counts as often as it gives the best response.
            detectors = as_tensor(own)
            winners = (sample @ detectors.T + as_tensor(offsets)).argmax(1)
            directions[concept] = winners.bincount(minlength=len(own)).float() @ detectors
    root = sample - sample.mean(0)
    if len(weights) > sample.shape[1]:  # Shorter profiles pay for the factorisation.
        root = torch.linalg.qr(root.cpu(), mode="r").R.to(sample.device)
    return torch.nn.functional.normalize(directions @ root.T, dim=1)


def _leaders(
    neighbours: Ints, similarities: Floats, names: Sequence[str], positives: Sequence[int] | Ints
) -> Ints:
    """Larger concepts lead, and a follower is compared with the leader itself, so none chain.

    Things that merely occur together (`horse`, `field`) respond alike too. Short of identical
    responses, it therefore takes one name containing the other to make a near-duplicate.
    """
    words = [set(name.casefold().split()) for name in names]
    leaders = np.full(len(names), -1)
    for concept in np.argsort(-np.asarray(positives), kind="stable"):
        leaders[concept] = concept
        for other, similarity in zip(neighbours[concept], similarities[concept], strict=True):
            named_alike = words[concept] <= words[other] or words[other] <= words[concept]
            needed = SAME_IF_NAMED_ALIKE if named_alike else SAME_WHATEVER_THE_NAME
            if leaders[other] == other and similarity >= needed:
                leaders[concept] = other
                break
    return leaders
