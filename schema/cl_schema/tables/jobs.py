"""Jobs, their steps, and the tasks that are left to do."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Identity,
    Index,
    Integer,
    Table,
    Text,
    column,
    table,
    text,
)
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
    # How many of the steps have been begun; the last of those is under way.
    counter("begun"),
    # Whether workers run it. If not, it lives only as long as the process that made it.
    Column("distributed", Boolean, nullable=False),
    Column("state", Text, nullable=False, server_default="running"),
    # The most attempts that any of its tasks has had.
    counter("attempts"),
    Column("error", Text),
    # What to do about the error, worded for the command line. Null unless it is a UserError.
    Column("remedy", Text),
    # What steps on workers had to tell the user.
    Column("notes", ARRAY(Text), nullable=False, server_default="{}"),
    moment("started_at"),
    Column("finished_at", DateTime(timezone=True)),
    Index("jobs_running", "collection_id", "job_id", postgresql_where=text("state = 'running'")),
)

live_jobs = table("live_jobs", column("job_id"), column("ahead"), schema="cl_store")  # A view.

# The progress of each step that found something to do.
job_steps = Table(
    "job_steps",
    metadata,
    reference("job_id", "jobs", primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("step", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("unit", Text, nullable=False),
    Column("done", BigInteger, nullable=False, server_default="0"),
    Column("total", BigInteger, nullable=False),
    Column("started_at", DateTime(timezone=True)),
    Column("advanced_at", DateTime(timezone=True)),
)

# A task's row goes when the task is done.
tasks = Table(
    "tasks",
    metadata,
    Column("task_id", Integer, Identity(cycle=True), primary_key=True),
    reference("job_id", "jobs"),
    Column("step", Text, nullable=False),
    Column("queue", Text, nullable=False),
    # Null for the task that plans the step's other tasks.
    Column("payload", JSONB),
    counter("size"),
    counter("done"),
    counter("attempts"),
    Column("sent_at", DateTime(timezone=True)),
    Index("tasks_by_job", "job_id", "task_id"),
)

# The images that are being read, or were when an attempt broke off.
image_reads = Table(
    "image_reads",
    metadata,
    Column("image_id", BigInteger, primary_key=True, autoincrement=False),
    # Unfinished attempts to decode the image on its own.
    counter("attempts"),
)
