"""What long-running work says, kept for a page to show."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from cl_service.progress import Advance, Progress

_FOR_THE_TERMINAL = re.compile(r"\s--[a-z]|`")


@dataclass
class Step:
    title: str
    total: int | None
    unit: str
    done: int = 0


class Notes(Progress):
    """Keeps each note, less its sentences on commands and options, and each step so far."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.steps: list[Step] = []

    def note(self, text: str) -> None:
        sentences = re.split(r"(?<=\.) ", text)
        if kept := [each for each in sentences if not _FOR_THE_TERMINAL.search(each)]:
            self.lines.append(" ".join(kept))

    @contextmanager
    def bar(self, title: str, total: int | None = None, unit: str = "") -> Iterator[Advance]:
        self.steps.append(step := Step(title, total, unit))

        def advance(amount: int) -> None:
            step.done += amount

        yield advance
