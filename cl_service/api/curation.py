"""Correcting labels, and removing things."""

from collections.abc import Mapping
from typing import Any

from cl_service.api.learning import Learning
from cl_service.store import lookups
from cl_service.store.database import Rows
from cl_service.workflows.lookups import by_image_id


class Curation(Learning):
    """Curation. What is said here lasts through re-ingesting and retraining."""

    def label_issues(
        self, label: str | None = None, *, issue: str | None = None, k: int | None = 50
    ) -> Rows:
        """The labels most likely to be `missing` or `doubtful`."""
        return lookups.label_issues(self.database, self.record.name, label, issue, k)

    def judge(self, concept: str, verdicts: Mapping[Any, bool | None]) -> None:
        """Say whether a concept is present in each image, an id or a key. None takes that back.

        That decides the match at once, and outranks the image's labels in later training.
        """
        from cl_service.workflows.training import judging

        record = self.record
        by_id = by_image_id(self.database, record, verdicts)
        judging.judge(self.database, record.collection_id, concept, by_id)

    def label_rules(self) -> Rows:
        """The renames, merges and hidden labels, oldest first, with who made each and when."""
        from cl_service.workflows.training import curation

        return curation.listed(self.database, self.record.collection_id)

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
        """Undo the latest rename, merge or hiding of each label, given by its old or new name."""
        from cl_service.workflows.training import curation

        curation.restore(self.database, self.record.collection_id, labels)
        self._retrain()

    def remove_concept(self, concept: str, *, yes: bool | None = None) -> None:
        """Delete a concept that does not come from labels, with its judgements.

        If another collection has judged it, that takes `yes=True`. With `yes=False`, any judgement
        raises a `ConfirmationError` that says what would go.
        """
        from cl_service.workflows.training import curation

        curation.remove_concept(self.database, self.record, concept, yes)

    def remove_images(self, *keys: str, missing: bool = False, yes: bool = True) -> int:
        """Forget the images of these keys, and with `missing` those that are. Files stay.

        Their judgements are set aside, and hold again if the pictures come back.
        """
        from cl_service.workflows.ingest import removal

        return removal.remove_images(self.database, self.record, [*map(str, keys)], missing, yes)

    def remove(self, *, yes: bool | None = None) -> None:
        """Delete the whole collection, with all that was learnt and taught in it. Files stay.

        If another collection uses its concepts, that takes `yes=True`.
        """
        from cl_service.workflows.ingest import removal

        removal.remove_collection(self.database, self.record, yes)

    def _retrain(self) -> None:
        if self.record.train_options:
            self.train()
