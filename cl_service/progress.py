"""How long-running work tells of itself."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int], None]


class Progress:
    """Says nothing. An interface that shows progress overrides both methods."""

    @contextmanager
    def bar(self, title: str, total: int | None = None, unit: str = "") -> Iterator[Advance]:
        """A stretch of work. Yields a function to call with each amount that gets done."""
        yield lambda amount: None

    def note(self, text: str) -> None:
        """One line that the user should know."""
