"""A named set of images with one encoder."""

from cl_service.api.analysis import Analysis
from cl_service.api.attributes import Attributes
from cl_service.api.curation import Curation
from cl_service.api.detection import Detection
from cl_service.api.discovery import Discovery
from cl_service.api.evaluation import Evaluation
from cl_service.api.exchange import Exchange
from cl_service.api.lookups import Lookups
from cl_service.api.teaching import Teaching
from cl_service.api.vocabulary import Vocabulary
from cl_service.progress import Progress
from cl_service.store import lookups
from cl_service.store.database import Database


class Collection(
    Curation,
    Vocabulary,
    Discovery,
    Attributes,
    Lookups,
    Analysis,
    Teaching,
    Detection,
    Evaluation,
    Exchange,
):
    """All that can be done with a collection."""

    def __init__(self, database: Database, name: str, progress: Progress) -> None:
        super().__init__(database, name, progress)
        for collection_id in lookups.with_outdated_stems(database):
            from cl_service.workflows.training import respelling

            respelling.respell(database, collection_id)

    def __repr__(self) -> str:
        return f"Collection({self.name!r})"
