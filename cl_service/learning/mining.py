"""A first detector for each label, and the images that it singles out for a closer look."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csc_array
from torch import Tensor

from cl_service.arrays import Bools, Floats, Ints
from cl_service.learning.background import Background
from cl_service.learning.evidence import Evidence
from cl_service.learning.scoring import as_tensor, score_matches

MINED_PER_POSITIVE = 4
FEWEST_MINED = 256
MOST_MINED = 20_000
TEXT_CENTRING = 0.6
# The text counts for this much of its held-out merit, and for double with so few positives.
TEXT_TRUST = 0.8
FEW_POSITIVES = 10


@dataclass(frozen=True)
class Pool:
    """The n images that stand for the whole collection under one label.

    First come all that are tagged, judged or highly ranked. The rest are `sampled` from the
    background's sample, and stand for many images each.
    """

    column: int
    rows: Ints
    sampled: Ints
    counts: Floats
    """(n,) how many images each stands for."""
    tagged: Bools
    judged: Ints
    """(n,) +1, -1, or 0 where nobody has judged."""
    text: Tensor
    """(d,) the text vector's part in `start`."""
    start: Tensor
    """(d,) the first detector; responses to it have unit variance."""
    start_leak: Floats
    """(n,) what each image's own label adds to its response to `start`."""

    @property
    def positive(self) -> Bools:
        """(n,) said to show the concept, by a person or else by the label."""
        return np.where(self.judged == 0, self.tagged, self.judged > 0)

    def project(self, background: Background, directions: Tensor) -> Floats:
        """(M, n) responses to directions (M, d)."""
        listed = background.project(self.rows[: len(self.rows) - len(self.sampled)], directions)
        sampled = (directions @ background.sample.T).cpu().numpy()[:, self.sampled]
        return np.concatenate([listed, sampled], axis=1)


def mine(evidence: Evidence, background: Background, columns: Sequence[int]) -> list[Pool]:
    """The pools of these labels, from one pass over the collection."""
    positives = [_positives(evidence, column) for column in columns]
    text = None
    if evidence.text is not None:
        # What all prompts share ("a scene with") says nothing of any one label.
        text = as_tensor(evidence.text[list(columns)] - TEXT_CENTRING * evidence.text.mean(0))
    starts, texts, scales = _first_detectors(background, positives, text)

    wanted = np.minimum([MINED_PER_POSITIVE * len(rows) for rows in positives], MOST_MINED)
    ranked = np.sort((starts @ background.sample.T).cpu().numpy())
    places = np.clip(wanted * ranked.shape[1] // background.count, 1, ranked.shape[1])
    mined = score_matches(
        evidence.embeddings,
        list(starts.cpu().numpy()[:, None]),
        list((-starts @ background.mean).cpu().numpy()[:, None]),
        ranked[np.arange(len(ranked)), -places],
        keep_best=FEWEST_MINED,
    )
    bounds = np.searchsorted(mined.concepts, np.arange(len(columns) + 1))

    pools = []
    for index, column in enumerate(columns):
        tagged_rows, _ = _column(evidence.labels, column)
        judged_rows, verdicts = _column(evidence.judgements, column)
        highest = mined.rows[bounds[index] : bounds[index + 1]]
        listed = np.sort(np.concatenate([tagged_rows, judged_rows, highest]))
        listed = listed[np.diff(listed, prepend=-1) > 0]
        sampled = np.flatnonzero(~np.isin(background.sample_rows, listed, kind="table"))
        rows = np.concatenate([listed, background.sample_rows[sampled]])

        counts = np.ones(len(rows), np.float32)
        counts[len(listed) :] = (background.count - len(listed)) / max(len(sampled), 1)
        tagged, judged = np.zeros(len(rows), bool), np.zeros(len(rows), np.int8)
        tagged[np.searchsorted(listed, tagged_rows)] = True
        judged[np.searchsorted(listed, judged_rows)] = verdicts
        coefficients = np.full(len(rows), -len(positives[index]) / background.count, np.float32)
        coefficients[np.searchsorted(listed, positives[index])] += 1
        leak = background.leak(rows, coefficients * scales[index])
        pools.append(
            Pool(column, rows, sampled, counts, tagged, judged, texts[index], starts[index], leak)
        )
    return pools


def _first_detectors(
    background: Background, positives: list[Ints], text: Tensor | None
) -> tuple[Tensor, Tensor, Floats]:
    """Shrunk LDA and the text vector, each weighted by how well it finds held-out positives.

    Returns the detectors (B, d), the text's part in them, and the weight of a positive (B,).
    """
    totals = torch.stack([background.total(rows) for rows in positives])
    discriminants = totals @ background.metric
    scales = 1 / background.spread(discriminants)
    texts = torch.zeros_like(totals)
    if text is not None:
        texts = text / background.spread(text)
        leaks = [
            background.leak(rows, np.full(len(rows), 1 - len(rows) / background.count)).sum()
            for rows in positives
        ]
        sizes = as_tensor(np.array([max(len(rows), 1) for rows in positives]))
        by_images = ((totals * discriminants).sum(1) - as_tensor(np.array(leaks))) * scales[:, 0]
        by_text = (totals * texts).sum(1) * TEXT_TRUST * (1 + FEW_POSITIVES / sizes)
        merits = (torch.stack([by_images, by_text]) / sizes).clamp(min=0.01)
        shares = (merits / merits.sum(0))[..., None]
        scales, texts = scales * shares[0], texts * shares[1]
    starts = discriminants * scales + texts
    spreads = background.spread(starts)
    return starts / spreads, texts / spreads, (scales / spreads)[:, 0].cpu().numpy()


def _positives(evidence: Evidence, column: int) -> Ints:
    tagged, _ = _column(evidence.labels, column)
    judged, verdicts = _column(evidence.judgements, column)
    return np.sort(np.concatenate([tagged[~np.isin(tagged, judged)], judged[verdicts > 0]]))


def _column(matrix: csc_array, column: int) -> tuple[Ints, Ints]:
    """The rows and values of a column's non-zero entries."""
    entries = slice(matrix.indptr[column], matrix.indptr[column + 1])
    rows, values = matrix.indices[entries], matrix.data[entries]
    return rows[values != 0], values[values != 0]
