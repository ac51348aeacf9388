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

    def __repr__(self) -> str:
        return f"Collection({self.name!r})"
