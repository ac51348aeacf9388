"""Measuring accuracy, and selecting detectors for a new domain."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cl_service.api.base import CollectionPart, listed
from cl_service.store import collections
from cl_service.store.database import Rows

if TYPE_CHECKING:
    from cl_service.workflows.evaluation.truth import ClassesLike


class Evaluation(CollectionPart):
    """Measuring accuracy, and selecting detectors for a new domain.

    Truth and examples are a table of keys and classes, or a dict from key to class or classes.
    `column` names the table's column of classes where its name does not give it away.
    """

    def evaluate(
        self,
        truth: "ClassesLike",
        concepts: Sequence[str] = (),
        *,
        column: str | None = None,
        plot: str | os.PathLike[str] | None = None,
    ) -> Rows:
        """Each class's `ap`, its matches' `precision`, `recall` and `f1`, and last their mean.

        Where each image has just one class, `accuracy` is the share whose best score is for it.
        `plot` names a PNG, SVG or PDF file for the precision-recall and reliability curves.

        If `column` is an attribute, and neither `concepts` nor `plot` is given, its predictions
        are scored: each value's `precision`, `f1` and `accuracy`, and last those of all items.
        """
        from cl_service.workflows.attributes import scoring

        if not concepts and plot is None:
            attribute = scoring.attribute_for(self.database, self.record, truth, column)
            if attribute:
                return scoring.evaluate(self.database, self.record, attribute, truth, self.progress)

        from cl_service.workflows.evaluation import plotting, rankings
        from cl_service.workflows.evaluation.truth import read_image_truth

        if plot is not None:
            plotting.check_destination(Path(plot))
        known = read_image_truth(self.database, self.record, truth, column, self.progress)
        measures = rankings.evaluate(
            self.database, self.record, known, listed(concepts), self.progress
        )
        if plot is not None:
            plotting.plot(measures, Path(plot))
        return measures.rows

    def select(
        self,
        examples: "ClassesLike",
        source: str = "default",
        *,
        method: str = "auto",
        by_name: bool = False,
        column: str | None = None,
        replace: bool = False,
        allow_private_hosts: bool = False,
    ) -> Rows:
        """Make a concept of each class of `examples`, from the collection `source`'s detectors.

        `method` is `winner` (the one best detector), `combine` (a weighted sum of all) or `auto`
        (whichever cross-validates better). `by_name` admits only detectors named like the class.
        A blank class is unknown. `examples` may also be boxes, as for `evaluate_boxes`.
        """
        from cl_service.sources.truth.boxes import holds_boxes
        from cl_service.vision.files import FileReader
        from cl_service.workflows.evaluation.boxes import read_truth
        from cl_service.workflows.evaluation.selection import Selector
        from cl_service.workflows.evaluation.truth import read_image_truth

        database, record, progress = self.database, self.record, self.progress
        pool = collections.named(database, source)
        selector = Selector(database, record, pool, method, by_name, replace, progress)
        if isinstance(examples, str | os.PathLike) and holds_boxes(path := Path(examples)):
            files = FileReader(allow_private_hosts)
            boxes = read_truth(database, record, path, progress, files)
            return selector.on_boxes(path.stem, boxes, files)
        known = read_image_truth(database, record, examples, column, progress, skip_blank=True)
        return selector.on_images(known)
