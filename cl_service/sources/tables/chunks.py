"""The form in which every kind of file hands over its rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from cl_service.errors import UserError
from cl_service.sources import limits

CHUNK_ROWS = 16_384


@dataclass
class Chunk:
    """Consecutive data rows. Bad ones keep their place, so that rows can be counted."""

    cells: pa.RecordBatch
    places: Sequence[Any]
    """Per row, its line number or its file."""
    faults: dict[int, str] = field(default_factory=dict)
    """Why a row is bad, by its index in the chunk."""


@dataclass(frozen=True)
class Table:
    """A tabular file. `chunks()` streams it from the start, as often as it is called.

    Text formats give text columns, trimmed, with null for an empty cell. Typed formats keep their
    types; a JSON member without one plain type is a column of JSON text, `pa.json_()`.
    """

    schema: pa.Schema
    chunks: Callable[[], Iterator[Chunk]]
    place: str = "line {}"
    """How a message names one of a chunk's places."""
    typed: bool = True
    """False where the format has no types, so that a text may stand for a number or a date."""
    encoding: str = "utf-8"

    @property
    def columns(self) -> list[str]:
        return list(self.schema.names)

    @cached_property
    def head(self) -> pa.RecordBatch:
        """The first good rows, from which the kinds of the columns are judged."""
        return next(self.good_batches(), None) or pa.record_batch(
            [pa.nulls(0, kind) for kind in self.schema.types], self.columns
        )

    def good_batches(self) -> Iterator[pa.RecordBatch]:
        for chunk in self.chunks():
            good = np.delete(np.arange(len(chunk.cells)), list(chunk.faults))
            yield chunk.cells.take(good) if chunk.faults else chunk.cells

    def batches(self) -> Iterator[pa.RecordBatch]:
        """All rows, for readers that may lose none: a bad row is an error."""
        for chunk in self.chunks():
            if chunk.faults:
                index, reason = min(chunk.faults.items())
                raise UserError(f"{self.place.format(chunk.places[index]).capitalize()}: {reason}.")
            yield chunk.cells


def distinct_names(header: Sequence[str]) -> list[str]:
    """A header's names, trimmed, with a made-up one for each that is empty or repeated."""
    if len(header) > limits.COLUMNS:
        raise UserError(f"The file has {len(header):,} columns; the limit is {limits.COLUMNS:,}.")
    names: list[str] = []
    for position, cell in enumerate(header, 1):
        name = " ".join(storable(cell).replace("\ufeff", "").split()) or f"column_{position}"
        while name in names:
            name = f"{name}_{position}"
        names.append(name)
    return names


def storable(text: str) -> str:
    """The text without what Postgres refuses: NUL characters and lone surrogates."""
    return text.replace("\0", "").encode(errors="replace").decode()
