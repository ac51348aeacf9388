"""Correcting labels, and removing things."""

from collections.abc import Mapping

from cl_service.api.learning import Learning
from cl_service.errors import NotFoundError
from cl_service.store import lookups
from cl_service.store.database import Rows
from cl_service.store.ingest import images


class Curation(Learning):
    """Curation. What is said here lasts through re-ingesting and retraining."""

    def label_issues(
        self, label: str | None = None, *, issue: str | None = None, k: int | None = 50
    ) -> Rows:
        """The labels most likely to be `missing` or `doubtful`."""
        return lookups.label_issues(self.database, self.record.name, label, issue, k)

    def judge(self, concept: str, verdicts: Mapping[int, bool | None]) -> None:
        """Say whether a concept is present in each image id; None takes a judgement back.

        That decides the match at once, and outranks the image's labels in later training.
        """
        from cl_service.workflows.training import curation

        curation.judge(self.database, self.record.collection_id, concept, verdicts)

    def rename_label(self, old: str, new: str) -> None:
        """Rename a label and its concept, which keeps its id and answers to both names."""
        from cl_service.workflows.training import curation

        curation.rename(self.database, self.record.collection_id, old, new)

    def merge_labels(self, *labels: str, into: str) -> None:
        """Count labels as one, and learn its detector from them all."""
        from cl_service.workflows.training import curation

        curation.merge(self.database, self.record.collection_id, labels, into)
        self._retrain()

    def hide_labels(self, *labels: str) -> None:
        """Leave labels, and their concepts, out of everything."""
        from cl_service.workflows.training import curation

        curation.hide(self.database, self.record.collection_id, labels)

    def restore_labels(self, *labels: str) -> None:
        """Let hidden or merged labels count as themselves again, and learn them."""
        from cl_service.workflows.training import curation

        curation.restore(self.database, self.record.collection_id, labels)
        self._retrain()

    def remove_concept(self, concept: str) -> None:
        """Delete a concept that was taught, defined or selected."""
        from cl_service.workflows.training import curation

        curation.remove_concept(self.database, self.record.collection_id, concept)

    def remove_images(self, *keys: str, missing: bool = False) -> int:
        """Forget the images of these keys, and with `missing` those that are. Files stay."""
        from cl_service.store.ingest import removal
        from cl_service.workflows.browsing import thumbnails

        collection_id = self.record.collection_id
        ids = removal.missing_images(self.database, collection_id) if missing else []
        for key in keys:
            if not (found := images.with_key(self.database, collection_id, key)):
                raise NotFoundError(f"The collection {self.name!r} has no key {key!r}.")
            ids += found
        removed = removal.remove_images(self.database, collection_id, ids)
        thumbnails.drop_orphans(self.database)
        return removed

    def remove(self) -> None:
        """Delete the whole collection, with all that was learnt and taught in it. Files stay."""
        from cl_service.store.ingest import removal
        from cl_service.workflows.browsing import thumbnails

        removal.remove_collection(self.database, self.record.collection_id)
        thumbnails.drop_orphans(self.database)

    def _retrain(self) -> None:
        if options := self.record.train_options:
            self.train(**options)
