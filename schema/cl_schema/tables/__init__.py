"""The tables of the schema `cl_store`, as the newest migration leaves them.

The tables with a row per image have no foreign keys: checking one costs as much as writing the
row. `cl_service.store.ingest.removal` deletes from them instead.
"""

from cl_schema.tables import (
    attributes,
    collections,
    concepts,
    detections,
    discoveries,
    feedback,
    images,
    jobs,
    judgements,
    quality,
)
from cl_schema.tables.base import metadata

__all__ = [
    "attributes",
    "collections",
    "concepts",
    "detections",
    "discoveries",
    "feedback",
    "images",
    "jobs",
    "judgements",
    "metadata",
    "quality",
]
