"""The steps of each long command, in the order in which they run.

An ingest has stored the source's rows before any of them starts.
"""

from cl_service.workflows.attributes import filling
from cl_service.workflows.detection.searching import DETECT
from cl_service.workflows.discovery import discovering
from cl_service.workflows.ingest import changing_encoder
from cl_service.workflows.ingest.extraction import EXTRACT
from cl_service.workflows.ingest.indexing import INDEX
from cl_service.workflows.ingest.parsing import PARSE
from cl_service.workflows.jobs.steps import Step
from cl_service.workflows.teaching.consolidation import CONSOLIDATE
from cl_service.workflows.teaching.saving import REFIT
from cl_service.workflows.training.duplicates import DUPLICATES
from cl_service.workflows.training.training import DESCRIBE, FIT, PUBLISH

_TRAINING = [DUPLICATES, DESCRIBE, FIT, PUBLISH, REFIT, *discovering.STEPS]
# Has work only during a change of encoder.
_SWITCH = changing_encoder.step(_TRAINING)

STEPS = {
    "learn": [PARSE, EXTRACT, _SWITCH, *_TRAINING, *filling.STEPS, INDEX],
    "ingest": [PARSE, INDEX],
    "extract": [EXTRACT, INDEX],
    "train": [PARSE, _SWITCH, *_TRAINING],
    "discover": discovering.STEPS,
    "fill": filling.STEPS,
    "detect": [DETECT],
    "consolidate": [CONSOLIDATE],
}


def step_names(kind: str, index: bool = True) -> list[str]:
    """The steps of a job of this kind, as it stores them."""
    return [step.name for step in STEPS[kind] if index or step is not INDEX]


def named(name: str) -> Step:
    return next(step for steps in STEPS.values() for step in steps if step.name == name)
