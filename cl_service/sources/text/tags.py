"""Cells of tags as lists of distinct, normalised labels."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cl_service.sources import limits
from cl_service.sources.tables.cells import (
    as_lists,
    as_text,
    contains,
    is_structured,
    python_values,
    rewrite,
    without_secrets,
)
from cl_service.sources.text.labels import normalise

_PARTING = "\x1f"
_SEPARATORS = ",;|\n\t，；、،"
_WRITTEN_LIST = r"^(\[.*\]|\{.*\})$"
_QUOTED = re.compile(r"""(["'])(.*?)\1(?=\s*(?:[,\]}]|["']))""")
# What databases, pandas and spreadsheets write in an empty cell.
_EMPTY = frozenset(("", "-", "n/a", "#n/a", "nan", "null", "none", "\\n"))


def read_tags(
    columns: Sequence[pa.Array], rows: int, separator: str | None
) -> tuple[pa.Array, dict[int, str]]:
    """The tags of each row from all its columns, and the rows that break a limit."""
    lists = [_split(column, separator) for column in columns]
    pieces = pa.concat_arrays([pa.array([], pa.string()), *(part.flatten() for part in lists)])
    row = np.concatenate([np.empty(0, np.int64), *(pc.list_parent_indices(part) for part in lists)])

    # Tags repeat, so Python sees each distinct one once.
    written = pieces.dictionary_encode()
    distinct = without_secrets(written.dictionary).to_pylist()
    labels = pa.array(map(_label, distinct), pa.string()).dictionary_encode()
    label = labels.indices.fill_null(-1).to_numpy()[written.indices.to_numpy()]
    row, label = row[label >= 0], label[label >= 0]
    _, first = np.unique(row * len(labels.dictionary) + label, return_index=True)
    first.sort()
    first = first[np.argsort(row[first], kind="stable")]
    row, label = row[first], label[first]

    counts = np.bincount(row, minlength=rows)
    long = pc.binary_length(labels.dictionary).to_numpy()[label] > limits.LABEL_BYTES
    faults = dict.fromkeys(
        row[long].tolist(),
        f"a tag is longer than {limits.LABEL_BYTES} bytes; "
        "name what parts the tags with --tag-separator, or read prose with --caption",
    ) | dict.fromkeys(
        np.flatnonzero(counts > limits.TAGS_PER_IMAGE).tolist(),
        f"there are more than {limits.TAGS_PER_IMAGE:,} tags",
    )
    offsets = pa.array(np.concatenate([[0], counts.cumsum()]), pa.int32())
    return pa.ListArray.from_arrays(offsets, labels.dictionary.take(label)), faults


@lru_cache(maxsize=100_000)
def _label(tag: str) -> str | None:
    label = normalise(tag)
    return None if label in _EMPTY else label.lstrip("# ") or None


def _split(column: pa.Array, separator: str | None) -> pa.Array:
    if column.type == pa.json_():
        # Some records have a list, whose members stay whole, and others a cell to split.
        cells = pa.array(
            [v if isinstance(v, str) else None for v in python_values(column)], pa.string()
        )
        return pc.coalesce(_split(cells, separator), as_lists(column))
    if is_structured(column.type):
        return as_lists(column)
    texts = as_text(column)
    if separator:
        return pc.split_pattern(texts, {"space": " ", "tab": "\t"}.get(separator, separator))

    if contains(texts, "#"):
        hashtags = pc.replace_substring(texts, "#", _PARTING)
        mixed = pc.replace_substring_regex(texts, r"\s#(\pL)", _PARTING + r"\1")
        texts = pc.if_else(pc.match_substring_regex(texts, r"^#([^N]|N[^/]|N$)"), hashtags, mixed)
    parted = texts
    beyond_ascii = not pc.all(pc.string_is_ascii(texts)).as_py()
    for character in _SEPARATORS:
        if contains(texts, character) if character.isascii() else beyond_ascii:
            parted = pc.replace_substring(parted, character, _PARTING)
    if contains(texts, "[{"):
        written = pc.match_substring_regex(texts, _WRITTEN_LIST)
        parted = pc.if_else(written, rewrite(texts, written, _unbracket), parted)
    return pc.split_pattern(parted, _PARTING)


def _unbracket(cell: str) -> str:
    """A list as pandas, JSON or Postgres writes it into a cell."""
    quoted = [match[2] for match in _QUOTED.finditer(cell)]
    return _PARTING.join(quoted + _QUOTED.sub("", cell)[1:-1].split(","))
