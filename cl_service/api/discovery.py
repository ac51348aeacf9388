"""Discovering concepts."""

from cl_service.api.base import CollectionPart
from cl_service.errors import UserError
from cl_service.store import collections
from cl_service.store.database import Record, Rows
from cl_service.store.jobs.jobs import JobRequest, summary
from cl_service.workflows.jobs import running


class Discovery(CollectionPart):
    """Discovering concepts."""

    def discover(
        self, *, groups: bool = False, min_images: int | None = None, detach: bool = False
    ) -> Rows | Record:
        """Find what the images show, without labels, and learn concepts of the kind `discovered`.

        An encoder without a text side gives groups of similar images to name; `groups` asks any
        encoder for them. A concept needs `min_images` clear pictures: by default 3 to 5.
        Returns every discovered concept's `concept_id`, `concept` and `matches`.
        `detach` leaves the job to the workers, and returns its row of `cl.jobs`.
        """
        from cl_service.store.training import discoveries
        from cl_service.workflows import pipeline

        collection_id = self.record.collection_id
        if min_images is not None and min_images < 2:
            raise UserError("A concept needs at least 2 images.", "Raise --min-images.")
        if not collections.overview(self.database, self.name)[0].ready:
            raise UserError("No image of the collection has an embedding yet.", "Run `extract`.")
        options = {"groups": groups, "min_images": min_images}
        request = JobRequest(collection_id, "discover", pipeline.step_names("discover"), options)
        job_id = running.carry_out(self.database, request, self.progress, detach)
        if detach:
            return summary(self.database, job_id)
        return discoveries.listed(self.database, collection_id)
