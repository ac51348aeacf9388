"""Analysis."""

from cl_service.api.base import CollectionPart
from cl_service.store.database import Rows
from cl_service.workflows.search import search


class Analysis(CollectionPart):
    """Analysis."""

    def search(self, text: str, k: int = 20) -> Rows:
        """The images that best fit a text; by concept names if the encoder has no text side."""
        return search(self.database, self.record, text, k, self.progress)
