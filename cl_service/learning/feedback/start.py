"""What a session believes before any judgement."""

import numpy as np

from cl_service.arrays import Floats, Ints
from cl_service.learning.feedback.lesson import Lesson
from cl_service.learning.feedback.space import Space

RARE = -6.0
"""The log-odds of every image when there is no text or concept to go by."""
TEXT_SLOPE, TEXT_CROSSING = 1.6, 2.85
"""Log-odds per standard deviation of an image's likeness to the text, and where they are even."""


class Start:
    """The log-odds of each image, from the lesson's concept or else its text."""

    def __init__(self, space: Space, lesson: Lesson) -> None:
        self.detectors = lesson.detectors
        self.log_odds: Floats | None = None
        if self.detectors is not None:
            self.log_odds = space.response(*self.detectors)
        elif lesson.text is not None:
            likeness = space.response(lesson.text[None], np.zeros(1, np.float32))
            slope = TEXT_SLOPE / max(float(likeness.std()), 1e-3)
            bias = -slope * float(likeness.mean()) - TEXT_SLOPE * TEXT_CROSSING
            self.detectors = slope * lesson.text[None], np.array([bias])
            self.log_odds = slope * likeness + bias

    def __getitem__(self, rows: Ints) -> Floats:
        if self.log_odds is None:
            return np.full(len(rows), RARE, np.float32)
        return self.log_odds[rows]
