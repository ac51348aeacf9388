"""A collection's items as the learner takes them, and its estimates as rows."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cl_service.arrays import Floats, Ints
from cl_service.errors import UserError
from cl_service.learning.attributes.assessment import Assessment
from cl_service.learning.attributes.examples import UNKNOWN, Labels
from cl_service.learning.attributes.learner import estimate
from cl_service.learning.attributes.pictures import Pictures
from cl_service.sources.text.labels import normalise
from cl_service.store.attributes import answers, given
from cl_service.store.attributes.definitions import Attribute
from cl_service.store.attributes.results import Result
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.vectors import matrix
from cl_service.workflows import encoders
from cl_service.workflows.attributes.wording import Wording

MOST_VALUES = 1000
# Long descriptions are cut, and the more so the larger the collection, to bound the memory.
_ALL_CHARACTERS, _CAPTION_CHARACTERS = 10**8, (100, 1000)


class TooManyValuesError(UserError):
    """The column holds measurements or identifiers, rather than a choice among values."""


class Items:
    """Read once, for all the attributes that are to be filled."""

    def __init__(
        self, database: Database, collection: CollectionRecord, attributes: Sequence[Attribute]
    ) -> None:
        self._database, self._collection, self._attributes = database, collection, attributes
        characters = int(np.clip(_ALL_CHARACTERS // (collection.images + 1), *_CAPTION_CHARACTERS))
        characters *= not all(attribute.picture_only for attribute in attributes)
        rows = given.read(database, collection.collection_id, attributes, characters)
        rows = rows.take(pc.sort_indices(rows["image_id"]))
        keys = rows["key"].combine_chunks().dictionary_encode()
        self._keys, owners = keys.dictionary, keys.indices.to_numpy()

        # A missing image speaks for its item only if all of them are missing.
        missing = rows["missing"].to_numpy()
        kept = np.flatnonzero(~missing | (np.bincount(owners, ~missing)[owners] == 0))
        kept = kept[np.argsort(owners[kept], kind="stable")]
        self._rows, self._owners = rows.drop_columns("key").take(kept), owners[kept]

        stored = matrix.load(database, collection.collection_id)
        places = stored.rows_of(self._rows["image_id"].to_numpy())
        owners, places = self._owners[places >= 0], places[places >= 0]
        starts = np.append(0, np.bincount(owners, minlength=len(self._keys)).cumsum())
        self._pictures = Pictures(stored.vectors, places, starts)
        self._groups = np.zeros(len(self._keys), np.int64)
        present = self._pictures.present
        self._groups[present] = stored.fingerprints[places[starts[:-1][present]]]

    def fill(self, attribute: Attribute, stamp: str) -> Result:
        written = self._given(attribute).dictionary_encode()
        standing = answers.standing(self._database, attribute)
        places = pc.index_in(pa.array(standing, pa.string()), self._keys).to_pylist()
        said = {p: v for p, v in zip(places, standing.values(), strict=True) if p is not None}
        spellings = written.dictionary.to_pylist()
        uses = np.bincount(written.indices.drop_null(), minlength=len(spellings))
        values = _values(
            attribute, [*(spellings[n] for n in np.argsort(-uses, kind="stable")), *said.values()]
        )

        number_of = {identity: number for number, identity in enumerate(values)}
        numbers = np.array([*(number_of[normalise(text)] for text in spellings), UNKNOWN])
        stated = numbers[written.indices.fill_null(-1).to_numpy()]
        answered = np.full(len(stated), UNKNOWN)
        answered[list(said)] = [number_of[normalise(text)] for text in said.values()]
        names, has_value = list(values.values()), stated != UNKNOWN
        uses_words = names and not attribute.picture_only
        found = estimate(
            self._pictures,
            Labels(len(names), stated, answered, self._groups),
            self._name_vectors(attribute, names),
            self._wording.words(names, has_value) if uses_words else None,
        )

        columns = {
            "collection_id": np.full(len(stated), attribute.collection_id),
            "collection": pa.repeat(self._collection.name, len(stated)),
            "attribute": pa.repeat(attribute.name, len(stated)),
            "key": self._keys,
            "given": written.dictionary_decode(),
            "predicted": pa.array(names, pa.string()).take(_or_null(found.predicted)),
            "probability": pa.array(found.probability, from_pandas=True),
            "doubt": pa.array(found.doubt, from_pandas=True),
        }
        unanswered = answered == UNKNOWN
        summary = {
            "stamp": stamp,
            "known_values": names,
            "items": len(stated),
            "given": int(has_value.sum()),
            "filled": int((unanswered & ~has_value & (found.predicted != UNKNOWN)).sum()),
            "doubted": int((unanswered & (found.doubt >= 0.5)).sum()),
            **dict.fromkeys(field.name for field in fields(Assessment)),
            **(asdict(found.assessment) if found.assessment else {}),
        }
        return Result(attribute, pa.table(columns), summary)

    def _given(self, attribute: Attribute) -> pa.Array:
        """(N,) the value of each item's first image that has one, or null."""
        cells = self._rows[str(self._attributes.index(attribute))].combine_chunks()
        cells = pc.utf8_trim_whitespace(cells)
        rows = pc.indices_nonzero(pc.not_equal(cells, "")).to_numpy()
        owners, firsts = np.unique(self._owners[rows], return_index=True)
        chosen = np.full(len(self._keys), UNKNOWN)
        chosen[owners] = rows[firsts]
        return cells.take(_or_null(chosen))

    @cached_property
    def _wording(self) -> Wording:
        titles, tags = (self._rows[name].combine_chunks() for name in ("caption", "tags"))
        return Wording(len(self._keys), self._owners, titles, tags)

    def _name_vectors(self, attribute: Attribute, names: list[str]) -> Floats | None:
        if not (names and self._collection.has_text):
            return None
        texts = [*names, *(f"{name} {attribute.name.replace('_', ' ')}" for name in names)]
        vectors = encoders.embed_texts(self._database, self._collection, texts)
        return vectors.reshape(2, len(names), -1)


def _values(attribute: Attribute, spellings: list[str]) -> dict[str, str]:
    """Each value's first spelling, by its identity: `black` and `Black` are one."""
    values: dict[str, str] = {}
    for spelling in spellings + attribute.further_values:
        values.setdefault(normalise(spelling), spelling)
        if len(values) > MOST_VALUES:
            raise TooManyValuesError(
                f"The column {attribute.name} has more than {MOST_VALUES:,} different values, "
                "which is too many to choose among."
            )
    return dict(sorted(values.items()))


def _or_null(numbers: Ints) -> pa.Array:
    return pa.array(numbers, mask=numbers == UNKNOWN)
