"""Cells of tags as lists of distinct, normalised labels."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cl_service.sources import limits
from cl_service.sources.tables.cells import (
    as_lists,
    as_text,
    contains,
    holds_bytes,
    is_structured,
    python_values,
    rewrite,
    texts_in,
    without_secrets,
)
from cl_service.sources.tables.chunks import storable
from cl_service.sources.text.labels import normalise

_PARTING, _COMMA = "\x1f", "\x1e"
_SEPARATORS = ",;|\n\t，；、،"
_WRITTEN_LIST = r"(?s)^(\[.*\]|\{.*\})$"
_QUOTED = re.compile(r"""(["'])(.*?)\1(?=\s*(?:[,\]}]|["']))""")
# What databases, pandas and spreadsheets write in an empty cell.
_EMPTY = frozenset(("", "-", "n/a", "#n/a", "nan", "null", "none", "\\n"))
_YES = re.compile(r"\+?1(\.0+)?(e\+?0+)?|true|yes|y|x")
_NO = re.compile(r"([-−]1|0)(\.0+)?(e\+?0+)?|false|no|n")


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
        "name the separator with --tag-separator, or read prose with --caption",
    ) | dict.fromkeys(
        np.flatnonzero(counts > limits.TAGS_PER_IMAGE).tolist(),
        f"there are more than {limits.TAGS_PER_IMAGE:,} tags",
    )
    offsets = pa.array(np.concatenate([[0], counts.cumsum()]), pa.int32())
    return pa.ListArray.from_arrays(offsets, labels.dictionary.take(label)), faults


def is_one_hot(column: pa.Array) -> bool:
    """Whether all cells say yes or no."""
    if is_structured(column.type) or holds_bytes(column.type):
        return False
    return all(_answer(text) is not None for text in as_text(column).unique().to_pylist())


def _answer(cell: str | None) -> bool | None:
    text = normalise(cell or "")
    return False if text in _EMPTY or _NO.fullmatch(text) else _YES.fullmatch(text) and True


def one_hot_tags(name: str, column: pa.Array) -> pa.Array:
    """Lists with the column's name, where a cell is neither blank nor says no."""
    cells = as_text(column).fill_null("").dictionary_encode()
    answers = [_answer(text) is not False for text in cells.dictionary.to_pylist()]
    yes = np.array(answers, bool)[cells.indices.to_numpy()]
    offsets = pa.array(np.concatenate([[0], yes.cumsum()]), pa.int32())
    return pa.ListArray.from_arrays(offsets, pa.repeat(name.replace("_", " "), int(yes.sum())))


def space_hint(cells: pa.RecordBatch, columns: list[str]) -> tuple[str | None, str] | None:
    """If a column of tags seems to have only spaces between them: a separator, and a note."""
    if len(columns) != 1 or not re.fullmatch("(?i)tags|labels|keywords", columns[0]):
        return None
    column = cells[columns[0]]
    texts = [] if is_structured(column.type) else as_text(column).drop_null().unique().to_pylist()
    words = [word for text in texts for word in text.split()]
    if len(words) < 2 * len(texts) or len(set(words)) == len(words):
        return None
    if re.search(f"[{_SEPARATORS}#>]", "".join(texts)):
        return None
    if len(texts) > 2 * len(set(words)):  # A few words in many combinations.
        return "space", 'Tags are split at spaces. To keep cells whole, use --tag-separator ",".'
    return None, "Each cell is read as one tag. To split at spaces, use --tag-separator space."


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
    if escapes := contains(texts, "\\"):  # WooCommerce writes a comma inside a tag as `\,`.
        parted = pc.replace_substring(parted, "\\,", _COMMA)
    if contains(texts, ">"):  # Each level of a category's path is a tag.
        parted = pc.replace_substring(parted, " > ", _PARTING)
    beyond_ascii = not pc.all(pc.string_is_ascii(texts)).as_py()
    for character in _SEPARATORS:
        if contains(texts, character) if character.isascii() else beyond_ascii:
            parted = pc.replace_substring(parted, character, _PARTING)
    if escapes:
        parted = pc.replace_substring(parted, _COMMA, ",")
    if contains(texts, "[{"):
        written = pc.match_substring_regex(texts, _WRITTEN_LIST)
        parted = pc.if_else(written, rewrite(texts, written, _unbracket), parted)
    return pc.split_pattern(parted, _PARTING)


def _unbracket(cell: str) -> str:
    """A list as pandas, JSON or Postgres writes it into a cell."""
    if re.search(r"""["']\s*:""", cell):  # Objects, such as Label Studio's boxes.
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return storable(_PARTING.join(texts_in(parse(cell))))
    quoted = [match[2] for match in _QUOTED.finditer(cell)]
    return _PARTING.join(quoted + _QUOTED.sub("", cell)[1:-1].split(","))
