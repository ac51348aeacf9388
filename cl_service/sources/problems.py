"""The rows and files of a source that were refused."""

from dataclasses import dataclass, field

from cl_schema.addresses import without_secrets

SHOWN = 20


@dataclass
class Problems:
    count: int = 0
    first: list[tuple[str, str]] = field(default_factory=list)
    """The first few, as (line or file, reason)."""
    incomplete: bool = False
    """Whether something was refused whose images cannot be identified."""

    def clear(self) -> None:
        self.count, self.first, self.incomplete = 0, [], False

    def add(self, place: str, reason: str) -> None:
        self.count += 1
        if len(self.first) < SHOWN:
            self.first.append((without_secrets(place), without_secrets(reason)))
