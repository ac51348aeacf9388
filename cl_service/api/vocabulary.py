"""Concepts' categories, and labels that mean the same."""

from cl_service.api.base import CollectionPart
from cl_service.store.database import Rows


class Vocabulary(CollectionPart):
    """Categories and synonyms."""

    def set_category(self, *concepts: str, category: str | None) -> None:
        """Correct the category of concepts. It outlasts training; None leaves it to be found."""
        from cl_service.workflows.training import categorising

        categorising.choose(self.database, self.record.collection_id, concepts, category)

    def suggest_labels(self, k: int | None = 50) -> Rows:
        """Pairs of labels that seem to mean the same, likeliest first. Nothing is merged."""
        from cl_service.workflows.training import suggesting

        return suggesting.synonyms(self.database, self.record, k)
