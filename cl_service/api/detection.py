"""Finding concepts inside images."""

import os
from collections.abc import Sequence
from pathlib import Path

from cl_service.api.base import CollectionPart, listed
from cl_service.errors import UserError
from cl_service.store.database import Rows
from cl_service.workflows.detection import MIN_SCORE
from cl_service.workflows.lookups import ImageLike


class Detection(CollectionPart):
    """Finding concepts inside images. Boxes are in pixels of the upright, full-size image."""

    def detect(
        self,
        images: Sequence[ImageLike] | ImageLike = (),
        concepts: Sequence[str] = (),
        *,
        route: str = "patches",
        min_score: float = MIN_SCORE,
        k: int | None = None,
        draw: str | os.PathLike[str] | None = None,
        allow_private_hosts: bool = False,
        detach: bool = False,
    ) -> Rows:
        """Boxes as `key`, `concept`, `score`, `x1`, `y1`, `x2`, `y2` and `image_id`.

        By default all images are searched for all visual concepts. The boxes of the collection's
        own images are stored in `cl.detections`, and not searched for again. `route` is `patches`
        or `paper`. `draw` names a folder for pictures with their boxes. `detach` leaves the whole
        collection to the workers, and returns one record with the `job_id`.
        """
        from cl_service.vision.files import FileReader
        from cl_service.workflows.detection import reporting, searching

        if isinstance(images, str | bytes) or not isinstance(images, Sequence):
            images = [images]
        files, names = FileReader(allow_private_hosts), listed(concepts)
        search = searching.prepare(self.database, self.record, names, route, files, self.progress)
        if detach:
            if images or draw:
                raise UserError(
                    "A detached search covers the whole collection, and draws nothing.",
                    "Leave out the images and --draw, or --detach.",
                )
            return Rows(["job_id"], [[search.start_job(None, detach=True)]])
        return reporting.report(search, images, min_score, k, None if draw is None else Path(draw))

    def evaluate_boxes(
        self,
        truth: str | os.PathLike[str],
        concepts: Sequence[str] = (),
        *,
        min_area: float = 0,
        route: str = "patches",
        allow_private_hosts: bool = False,
    ) -> Rows:
        """Each class's `ap50` and `corloc`, and last their mean, detecting first if need be.

        `truth` is Pascal VOC XML (a file or a folder), COCO JSON or a table of boxes. A true box
        under `min_area`, a share of its picture, is ignored as VOC ignores difficult ones.
        """
        from cl_service.vision.files import FileReader
        from cl_service.workflows.evaluation.boxes import evaluate, read_truth

        if not 0 <= min_area < 1:
            raise UserError("The minimum area is a share of the picture: 0.02 stands for 2%.")
        database, record, progress = self.database, self.record, self.progress
        files = FileReader(allow_private_hosts)
        boxes = read_truth(database, record, Path(truth), progress, files, min_area)
        return evaluate(database, record, boxes, listed(concepts), route, files, progress)
