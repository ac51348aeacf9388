"""Teaching sessions, as a list shows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from cl_service.store.database import Database, Record
from cl_service.store.pages import gallery
from cl_service.store.teaching.feedback import SPOT_CHECK

_MONTAGE = 3


@dataclass(frozen=True)
class Summary:
    session_id: int
    concept: str | None
    """The one that it corrects, checks or was saved as."""
    start: str | None
    """The concept or the text that it started from."""
    spot_check: bool
    rounds: int
    relevant: int
    irrelevant: int
    updated_at: datetime
    montage: list[int]


def summaries(database: Database, sessions: Sequence[Record]) -> list[Summary]:
    """For rows of `cl.feedback_sessions`."""
    montages = gallery.session_montages(database, [row.session_id for row in sessions], _MONTAGE)
    return [
        Summary(
            session_id=row.session_id,
            concept=row.concept,
            start=row.start_concept or row.start_text,
            spot_check=row.strategy == SPOT_CHECK,
            rounds=row.rounds,
            relevant=row.relevant,
            irrelevant=row.irrelevant,
            updated_at=row.updated_at,
            montage=montages[row.session_id],
        )
        for row in sessions
    ]
