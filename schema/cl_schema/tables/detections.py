"""Boxes found inside images."""

from sqlalchemy import REAL, BigInteger, Column, Integer, Table, Text
from sqlalchemy.dialects.postgresql import JSONB

from cl_schema.tables.base import metadata, reference

# A row for each image and concept that was searched, so that no search is made twice.
detections = Table(
    "detections",
    metadata,
    Column("image_id", BigInteger, primary_key=True, autoincrement=False),
    reference("concept_id", "concepts", primary_key=True, index=True),
    # The concept's version when it was searched for. Older rows are out of date.
    Column("version", Integer, nullable=False),
    Column("route", Text, nullable=False),
    # What the boxes' scores are multiplied by, unless a person has judged the image.
    Column("probability", REAL, nullable=False),
    # Objects of `score`, `x1`, `y1`, `x2` and `y2`.
    Column("boxes", JSONB, nullable=False),
)
