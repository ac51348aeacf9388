"""Everything a person has told a session: how it started, and the judgements since."""

from dataclasses import dataclass, field

import numpy as np

from cl_service.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Lesson:
    """Any part may be empty."""

    rows: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """(n,) judged rows of the collection, examples included, each once and oldest first."""
    relevant: Bools = field(default_factory=lambda: np.empty(0, bool))
    """(n,) the judgement of each."""
    skipped: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Rows that teach nothing and are not asked about again."""
    outside: tuple[tuple[Floats, bool], ...] = ()
    """Examples that are not in the collection: each one's (d,) embedding and judgement."""
    text: Floats | None = None
    """(d,) embedding of the words that the session started from."""
    detectors: tuple[Floats, Floats] | None = None
    """(M, d) weights and (M,) biases of the concept that the session corrects."""

    @property
    def aimless(self) -> bool:
        """Whether nothing says what is sought: at most, what is not."""
        return self.text is None and self.detectors is None and not self.answers.any()

    @property
    def answers(self) -> Bools:
        """The judgements of `rows`, then those of the outside examples."""
        return np.array([*self.relevant, *(answer for _, answer in self.outside)], bool)
