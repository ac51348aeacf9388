"""How well a text fits a picture, on the scale that the encoder was trained with."""

from dataclasses import dataclass

import numpy as np

from cl_service.arrays import Floats


@dataclass(frozen=True)
class LogitScale:
    scale: float
    bias: float | None
    """SigLIP's, which makes a logit mean the same in every collection. CLIP has none."""

    def logits(self, cosines: Floats) -> Floats:
        return self.scale * cosines + (self.bias or 0)

    def level(self, best: Floats, lowest: float, highest: float) -> float:
        """The median of each picture's `best` logit, kept in a range if logits are absolute.

        Product shots score lower than photos under every text, so margins are taken from here.
        The range keeps a collection that no text fits from making its best text look good.
        """
        median = float(np.median(best))
        return median if self.bias is None else min(max(median, lowest), highest)
