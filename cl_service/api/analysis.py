"""Analysis."""

import os
from collections.abc import Sequence
from pathlib import Path

from cl_service.api.base import CollectionPart, listed
from cl_service.store.analysis import reports
from cl_service.store.database import Rows
from cl_service.workflows.analysis.drivers import find_drivers
from cl_service.workflows.search import search


class Analysis(CollectionPart):
    """Analysis."""

    def drivers(
        self,
        table: str,
        outcome: str,
        within: str | Sequence[str] | None,
        key: str | None = None,
        *,
        plot: str | os.PathLike[str] | None = None,
    ) -> Rows:
        """Which concepts go with the column `outcome` of a table or view: the rows of `cl.drivers`.

        Products are compared with those that have the same values in the columns `within`, of the
        table or of the manifest; None compares all with all. `key` names the column of keys where
        its name does not give it away. `plot` names a PNG, SVG or PDF file for the first 15.
        """
        rows = find_drivers(self.database, self.name, table, outcome, listed(within or ()), key)
        if plot is not None:
            from cl_service.workflows.analysis.plotting import plot_effects

            plot_effects(rows, outcome, Path(plot).expanduser())
        return rows

    def quality(self) -> Rows:
        """Each concept's estimated precision and recall, and what a spot check found, if any."""
        return reports.quality(self.database, self.record.name)

    def history(self, job_id: int | None = None) -> Rows:
        """The concepts that came, went or moved, the latest first; or those of one job's report."""
        return reports.history(self.database, self.record.name, job_id)

    def search(self, text: str, k: int = 20) -> Rows:
        """The images that best fit a text, by `cl.search`. Embeds the text if need be."""
        return search(self.database, self.record, text, k, self.progress)
