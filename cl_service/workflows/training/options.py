"""The settings of training."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from cl_schema import MAX_DETECTORS
from cl_service.errors import UserError

METHODS = ("robust", "paper")


@dataclass(frozen=True)
class TrainOptions:
    """Each field is the command-line option of the same name."""

    method: str = "robust"
    min_images: int | None = None
    """The fewest distinct pictures that a label needs; by default it grows with the collection."""
    seed: int = 0
    alpha: float = 10.0
    """Algorithm 1's α: negatives per positive. This and the rest are for `paper` alone."""
    eta: float = 1.0
    """η: the margin that parts hard instances from easy ones."""
    clusters: int = 1
    """M: the sub-concepts per label."""
    names: int = 3
    """K: the labels in a sub-concept's name set."""

    def __post_init__(self) -> None:
        demands = {
            f"--method is one of {', '.join(METHODS)}.": self.method in METHODS,
            "--min-images must be 2 or more.": self.min_images is None or self.min_images >= 2,
            "--seed must be from 0 to 4294967295.": 0 <= self.seed < 2**32,
            "--alpha must be a positive number.": 0 < self.alpha < math.inf,
            "--eta must be a number.": math.isfinite(self.eta),
            f"--clusters must be from 1 to {MAX_DETECTORS}.": 1 <= self.clusters <= MAX_DETECTORS,
            "--names must be 1 or more.": self.names >= 1,
            "--alpha, --eta, --clusters and --names need --method paper.": (
                self.method == "paper"
                or self.paper == {name: getattr(TrainOptions, name) for name in self.paper}
            ),
        }
        for message, met in demands.items():
            if not met:
                raise UserError(message)

    @classmethod
    def after(cls, last: dict[str, Any] | None, given: dict[str, Any]) -> "TrainOptions":
        """The options that were given, on top of those of the last training."""
        kept = dict(last or {})
        if given.get("method", "paper") != "paper":
            kept = {name: kept[name] for name in kept.keys() - cls().paper}
        merged = kept | given
        merged["min_images"] = merged.get("min_images") or None
        return cls(**merged)

    @property
    def paper(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("alpha", "eta", "clusters", "names")}

    @property
    def shaping(self) -> dict[str, Any]:
        """The settings that shape a detector, so that changing one means learning it again."""
        return {name: value for name, value in asdict(self).items() if name != "min_images"}

    def fewest_images(self, pictures: int) -> int:
        """5 up to 10,000 labelled pictures, rising to the paper's 50 at a million."""
        return self.min_images or min(max(round(math.sqrt(pictures) / 20), 5), 50)
