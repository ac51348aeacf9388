"""Teaching concepts."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from cl_service.api.base import CollectionPart
from cl_service.store.database import Record, Rows
from cl_service.store.jobs.jobs import JobRequest, summary
from cl_service.workflows.jobs import running
from cl_service.workflows.lookups import ImageLike

if TYPE_CHECKING:
    from cl_service.api.session import Session

Images: TypeAlias = ImageLike | Iterable[ImageLike]


class Teaching(CollectionPart):
    """Teaching concepts. An example is an image's id or key, a file, or a file's content."""

    def feedback(
        self,
        like: Images = (),
        *,
        unlike: Images = (),
        text: str | None = None,
        concept: str | None = None,
        strategy: str | None = None,
        seed: int = 0,
    ) -> "Session":
        """Start a session from examples, from a text, or from a concept that it is to correct.

        `strategy` joins a classifier and a way to choose questions: `svm+uncertainty+diversity`.
        """
        from cl_service.workflows.teaching import sessions

        examples = [*_examples(like, True), *_examples(unlike, False)]
        return self.session(
            sessions.start(
                self.database, self.record, examples, text, concept, strategy, seed, self.progress
            )
        )

    def spot_check(self, concept: str) -> "Session":
        """Start a session that asks about random matches, and so estimates their `precision`."""
        from cl_service.workflows.teaching import sessions

        collection_id = self.record.collection_id
        return self.session(sessions.start_spot_check(self.database, collection_id, concept))

    def session(self, session_id: int | None = None) -> "Session":
        """Take up a session again: by default the latest."""
        from cl_service.api.session import Session
        from cl_service.store.teaching import feedback

        collection = self.record
        found = feedback.get(self.database, collection.collection_id, session_id)
        return Session(self.database, collection, found.session_id)

    def sessions(self) -> Rows:
        """The sessions, latest first."""
        from cl_service.store.teaching import feedback

        return feedback.overview(self.database, self.record.name)

    def define(
        self,
        name: str,
        *,
        text: str | None = None,
        like: Images = (),
        unlike: Images = (),
        replace: bool = False,
        yes: bool | None = None,
    ) -> Record:
        """Make a concept from a text, from examples, or from both; given neither, from its name.

        Replacing a concept deletes its judgements; `yes` is as for `remove_concept`.
        """
        from cl_service.workflows.teaching import saving

        examples = [*_examples(like, True), *_examples(unlike, False)]
        return saving.define(
            self.database, self.record, name, examples, text, replace, yes, self.progress
        )

    def define_many(
        self,
        words: str | os.PathLike[str] | Iterable[str],
        *,
        replace: bool = False,
        yes: bool | None = None,
    ) -> Rows:
        """Make a concept from each line of a text file, or each item of a list, all at once.

        A line is `name` or `name: what it looks like`. Names that are taken are skipped; `replace`
        and `yes` are as for `define`. Returns each new `concept` with its count of `matches`.
        """
        from cl_service.workflows.teaching import word_lists

        lines = word_lists.read(Path(words)) if isinstance(words, str | os.PathLike) else words
        return word_lists.define(self.database, self.record, lines, replace, yes, self.progress)

    def consolidate(
        self, method: str = "topics", *, reset: bool = False, detach: bool = False
    ) -> Record:
        """Learn from all past sessions, for later ones and for `similar_images(learned=True)`.

        The methods are `topics`, `gram` and `vectors`. Each run replaces the last, and `reset`
        only forgets it. Returns the counts of `sessions`, `images` and `terms`, or None if reset.
        `detach` leaves the job to the workers, and returns its row of `cl.jobs`.
        """
        from cl_service.store.teaching import feedback_memory
        from cl_service.workflows.teaching.consolidation import check_method

        collection_id = self.record.collection_id
        if reset:
            feedback_memory.clear(self.database, collection_id)
        else:
            check_method(method)
            order = JobRequest(collection_id, "consolidate", ["consolidate"], {"method": method})
            job_id = running.carry_out(self.database, order, self.progress, detach)
            if detach:
                return summary(self.database, job_id)
        return feedback_memory.state(self.database, collection_id)


def _examples(images: Images, relevant: bool) -> list[tuple[ImageLike, bool]]:
    if isinstance(images, str | bytes) or not isinstance(images, Iterable):
        return [(images, relevant)]
    return [(image, relevant) for image in images]
