"""A concept's precision, from a random sample of its matches."""

from typing import NamedTuple

from scipy.special import betaincinv


class Precision(NamedTuple):
    checked: int
    correct: int
    precision: float | None
    """None while nothing is checked."""
    low: float
    high: float


def estimate_precision(correct: int, checked: int) -> Precision:
    """With the Clopper-Pearson interval, which holds the truth at least 95 times in 100."""
    wrong = checked - correct
    low = float(betaincinv(correct, wrong + 1, 0.025)) if correct else 0.0
    high = float(betaincinv(correct + 1, wrong, 0.975)) if wrong else 1.0
    return Precision(checked, correct, correct / checked if checked else None, low, high)
