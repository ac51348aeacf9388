"""The steps of a job."""

from cl_service.workflows.jobs.steps import Step

STEPS: list[Step] = []
