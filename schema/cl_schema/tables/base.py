"""What all tables share."""

from datetime import datetime
from typing import Any

from sqlalchemy import Column, DateTime, ForeignKey, Integer, MetaData, func

metadata = MetaData(schema="cl_store")


def reference(name: str, table: str, **options: Any) -> Column[int]:
    """A column that names a row of `table`, and goes when that row goes."""
    options.setdefault("nullable", False)
    key = ForeignKey(f"cl_store.{table}.{name}", ondelete="CASCADE")
    return Column(name, key, **options)


def moment(name: str) -> Column[datetime]:
    """A time that defaults to the present."""
    return Column(name, DateTime(timezone=True), nullable=False, server_default=func.now())


def counter(name: str) -> Column[int]:
    return Column(name, Integer, nullable=False, server_default="0")
