"""What a learner returns for each label."""

from dataclasses import dataclass

from cl_service.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Subconcept:
    """One look of a concept."""

    detector: int
    """Its row in the concept's `weights`."""
    context: list[str]
    """The other labels that tell it from its siblings, most telling first."""
    positives: int


@dataclass(frozen=True)
class LabelIssues:
    """Images on which the label, or its absence, is probably wrong."""

    rows: Ints
    missing: Bools
    """True where the label is lacking, false where it is there and doubtful."""
    confidence: Floats


@dataclass(frozen=True)
class LearntConcept:
    """M linear detectors whose best response, max(w·x + b), is the log-odds of presence."""

    weights: Floats
    """(M, d) float16."""
    biases: Floats
    """(M,) float32."""
    threshold: float
    """An image matches when its score is at least this."""
    visualness: float
    """From 0 to 1: how well the label is told from pictures that the detector has not seen."""
    visual: bool
    subconcepts: list[Subconcept]
    issues: LabelIssues
