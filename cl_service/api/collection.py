"""A named set of images with one encoder."""

from cl_service.api.curation import Curation
from cl_service.api.detection import Detection
from cl_service.api.evaluation import Evaluation
from cl_service.api.exchange import Exchange
from cl_service.api.lookups import Lookups
from cl_service.api.teaching import Teaching


class Collection(Curation, Lookups, Teaching, Detection, Evaluation, Exchange):
    """All that can be done with a collection."""

    def __repr__(self) -> str:
        return f"Collection({self.name!r})"
