"""Filling in and checking attributes."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from cl_service.api.base import CollectionPart, listed
from cl_service.errors import UserError
from cl_service.files import written_whole
from cl_service.store.attributes import lookups
from cl_service.store.database import Rows

MIN_PROBABILITY = 0.8


@dataclass(frozen=True)
class FillReport:
    attributes: Rows
    """As `attributes()` gives them, for those that were filled."""
    job_id: int
    detached: bool
    """Whether the job was left to the workers. `Service.wait` follows it."""
    written: dict[str, int]
    """For each attribute, how many cells of the output were filled or corrected."""


class Attributes(CollectionPart):
    """Attributes: columns such as `colour` or `type`, of which an item has exactly one value."""

    def fill(
        self,
        *columns: str | Sequence[str],
        values: Sequence[str] | Mapping[str, Sequence[str]] | None = None,
        picture_only: bool = False,
        table: str | None = None,
        key: str | None = None,
        output: str | os.PathLike[str] | None = None,
        min_probability: float = MIN_PROBABILITY,
        rows: str | os.PathLike[str] | None = None,
        replace: bool = False,
        detach: bool = False,
    ) -> FillReport:
        """Learn each column from the items that have a value in it, into `cl.item_attributes`.

        A column is the manifest's, or else an imported table's; `table` and `key` name another
        table or view and its column of keys. `values` are further values without examples, by
        column if there are several. With no columns, all attributes are brought up to date.

        `output` is a file for the source's own rows, or for those of the file `rows`, with the
        blanks filled where the probability is at least `min_probability`.
        """
        from cl_service.store.jobs.jobs import JobRequest
        from cl_service.workflows import pipeline
        from cl_service.workflows.attributes.defining import define
        from cl_service.workflows.attributes.output import Output
        from cl_service.workflows.jobs import dispatch, running

        database, collection = self.database, self.record
        if detach and output is not None:
            raise UserError("A detached job cannot write the output.", "Leave out --detach.")
        if detach or dispatch.has_broker():
            dispatch.open_broker()
        wanted = [name for names in columns for name in listed(names)]
        with written_whole(Path(output).expanduser(), replace) if output else nullcontext() as file:
            with database.transaction():
                names = define(database, collection, wanted, values, picture_only, table, key)
                filled = file and Output(database, collection, names, file, rows, min_probability)
            steps = pipeline.step_names("fill")
            order = JobRequest(collection.collection_id, "fill", steps, {"attributes": names})
            job_id = running.carry_out(database, order, self.progress, detach)
            written = filled.write() if filled else {}
        known = self.attributes()
        own = (row for name in names for row in known if row.attribute == name and row.items)
        return FillReport(Rows(known.columns, own), job_id, detach, written)

    def attributes(self) -> Rows:
        """Each attribute with its counts and expected accuracy, as in `cl.attributes`."""
        return lookups.overview(self.database, self.record.name)

    def doubts(self, attribute: str | None = None, k: int | None = 20) -> Rows:
        """The given values that the pictures contradict most, and that nobody has answered on."""
        if attribute is not None:
            from cl_service.workflows.attributes.defining import named

            attribute = named(self.database, self.record.collection_id, attribute).name
        return lookups.doubts(self.database, self.record.name, attribute, k)

    def answer(self, attribute: str, values: Mapping[str, str | None]) -> None:
        """Say what some items' values are, by key; None withdraws an answer.

        An answer counts at once, and the next `fill` or `learn` learns from it.
        """
        from cl_service.workflows.attributes.answering import answer

        answer(self.database, self.record.collection_id, attribute, values, self.progress)

    def remove_attribute(self, attribute: str) -> None:
        """Stop filling an attribute, and delete its predictions. People's answers are kept."""
        from cl_service.store.attributes import definitions
        from cl_service.workflows.attributes.defining import named

        found = named(self.database, self.record.collection_id, attribute)
        definitions.remove(self.database, found.attribute_id)
