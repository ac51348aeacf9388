"""Jobs and their tasks."""

from sqlalchemy import BigInteger, Column, DateTime, Identity, Index, Integer, Table, Text
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from cl_schema.tables.base import counter, metadata, moment, reference

jobs = Table(
    "jobs",
    metadata,
    Column("job_id", Integer, Identity(), primary_key=True),
    reference("collection_id", "collections"),
    Column("kind", Text, nullable=False),
    Column("options", JSONB, nullable=False),
    Column("steps", ARRAY(Text), nullable=False),
    # How many of the steps have been split into tasks; the last of those is under way.
    counter("planned"),
    Column("state", Text, nullable=False, server_default="running"),
    Column("error", Text),
    moment("started_at"),
    Column("finished_at", DateTime(timezone=True)),
)

tasks = Table(
    "tasks",
    metadata,
    Column("task_id", BigInteger, Identity(), primary_key=True),
    reference("job_id", "jobs"),
    Column("step", Text, nullable=False),
    Column("payload", JSONB, nullable=False),
    counter("size"),
    Column("state", Text, nullable=False, server_default="waiting"),
    counter("attempts"),
    Column("error", Text),
    moment("planned_at"),
    Column("finished_at", DateTime(timezone=True)),
    Index("tasks_by_job", "job_id", "state"),
)
