"""One teaching session."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from cl_service.errors import UserError
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Record, Rows
from cl_service.store.teaching import feedback
from cl_service.workflows.teaching.sessions import Teacher

if TYPE_CHECKING:
    from cl_service.learning.feedback.precision import Precision


class Session:
    """A teaching session. Every change is stored at once, so any process can take it up."""

    def __init__(self, database: Database, collection: CollectionRecord, session_id: int) -> None:
        self.session_id = session_id
        self._database, self._collection = database, collection.name
        self._teacher = Teacher(database, collection.collection_id, session_id)

    def __repr__(self) -> str:
        return f"Session({self.session_id})"

    def next(self, k: int = 5) -> Rows:
        """The images to judge next: the same ones until something is judged or skipped."""
        return self._teacher.ask(k)

    @property
    def state(self) -> str:
        """Changes with each round. A write that gives it as `seen` is refused once it has."""
        return self._teacher.state

    def label(
        self,
        judgements: Mapping[Any, bool | None],
        *,
        rest: bool | None = None,
        seen: str | None = None,
    ) -> int:
        """Say, as one round, whether each image (an id or a key) is relevant. None skips it.

        `rest` judges all others of the latest batch. A new answer replaces an earlier one. If the
        session corrects a concept or has been saved, its matches change at once.
        """
        return self._teacher.record(judgements, rest, seen)

    def skip(self, *images: Any) -> int:
        """Pass over images: they teach nothing and are not asked about again."""
        return self.label(dict.fromkeys(images))

    def undo(self, *, seen: str | None = None) -> Rows:
        """Take back the latest round, and return what it said."""
        return self._teacher.undo(seen)

    def ranking(self, k: int | None = 100) -> Rows:
        """The best images. Those judged relevant come first, and those judged irrelevant last."""
        return self._teacher.ranking(k)

    def judged(self) -> Rows:
        """The examples and judgements, latest round first. `relevant` is None for a skip."""
        return feedback.judged(self._database, self.session_id)

    def status(self) -> Record:
        """Its start, its `concept` if any, and its counts, as in `cl.feedback_sessions`."""
        session_id = self._teacher.session.session_id
        return feedback.overview(self._database, self._collection, session_id)[0]

    def save(
        self, name: str | None = None, *, replace: bool = False, yes: bool | None = None
    ) -> Record:
        """Make a concept of the ranking. Returns its `concept`, `kind`, `positives` and `matches`.

        Without a name it updates the concept that the session corrects or was last saved as.
        Under another name, that concept loses the answers given since the last save.
        `replace` allows the name of another concept that a person made, and deletes its
        judgements; `yes` is as for `remove_concept`.
        """
        from cl_service.workflows.teaching import saving

        return saving.save(self._database, self._teacher, name, "taught", replace, yes)

    def precision(self) -> "Precision":
        """What a spot check has found: `checked`, `correct`, `precision`, `low` and `high`."""
        from cl_service.learning.feedback.precision import estimate_precision

        status = self.status()
        if status.strategy != feedback.SPOT_CHECK:
            raise UserError(
                "Only a random sample shows precision.", "Draw one with `feedback check`."
            )
        return estimate_precision(status.relevant, status.relevant + status.irrelevant)

    def discard(self) -> None:
        """Delete the session. What it has told a concept stays."""
        self._teacher.discard()
