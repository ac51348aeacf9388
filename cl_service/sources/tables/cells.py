"""Columns of any type as text, lists of text and JSON, computed over whole columns."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cl_schema.addresses import SECRETS
from cl_service.arrays import Floats, Ints
from cl_service.sources.tables.json_records import json_text

NO_TEXT = pa.scalar(None, pa.string())
# The members of an object that hold its text. Label Studio nests labels in the first two.
_TEXT_MEMBERS = (
    *("result", "value", ".*labels", "choices", "taxonomy"),
    *("raw", "caption", "text", "name", "label", "tag", "title", "description", "path", "url"),
)


def contains(texts: pa.Array, characters: str) -> bool:
    """Whether any text may hold one of the ASCII characters: far cheaper than asking each."""
    data = texts.buffers()[2]
    raw = data.to_pybytes() if data else b""
    return any(character in raw for character in characters.encode())


def where(condition: pa.Array) -> Ints:
    """The indices at which a condition holds; null counts as false."""
    return np.asarray(pc.indices_nonzero(condition).to_numpy(), np.int64)


def rewrite(texts: pa.Array, chosen: pa.Array, function: Callable[[str], str | None]) -> pa.Array:
    """Apply a Python function to the few texts that need it."""
    chosen = chosen.fill_null(False)
    changed = [function(text) for text in texts.filter(chosen).to_pylist()]
    return pc.replace_with_mask(texts, chosen, pa.array(changed, pa.string())) if changed else texts


def without_secrets(texts: pa.Array) -> pa.Array:
    """The texts without the passwords and signatures of the addresses in them."""
    if not contains(texts, "@?&"):
        return texts
    chosen = pc.match_substring_regex(texts, r"(?s)://.*[@?&]|[?&].*://").fill_null(False)
    cleaned = texts.filter(chosen)
    for pattern, replacement in SECRETS:
        cleaned = pc.replace_substring_regex(cleaned, pattern, replacement)
    return pc.replace_with_mask(texts, chosen, cleaned)


def as_text(column: pa.Array) -> pa.Array:
    """Trimmed text, null where empty. The members of a list go on lines of their own."""
    if is_structured(column.type):
        lists = as_lists(column)
        trimmed = pa.ListArray.from_arrays(lists.offsets, pc.utf8_trim_whitespace(lists.values))
        column = pc.binary_join(trimmed, "\n")
    elif pa.types.is_floating(column.type):
        # pandas turns whole numbers into floats where one is missing. Arrow would write 1e+10.
        values = [v if v is None or not v.is_integer() else int(v) for v in column.to_pylist()]
        column = pa.array([None if v is None or v != v else str(v) for v in values], pa.string())
    elif isinstance(column.type, pa.BaseExtensionType) or pa.types.is_binary(column.type):
        column = pa.array(["".join(texts_in(value)) for value in column.to_pylist()], pa.string())
    texts = column.cast(pa.string())
    if contains(texts, "\0"):
        texts = pc.replace_substring(texts, "\0", "")
    texts = pc.utf8_trim_whitespace(texts)
    empty = pc.equal(texts, "")
    return pc.if_else(empty, NO_TEXT, texts) if empty.true_count else texts


def is_structured(kind: pa.DataType) -> bool:
    return bool(pa.types.is_nested(kind) or kind == pa.json_())


def holds_bytes(kind: pa.DataType) -> bool:
    """Whether cells are the content of files, bare or as Hugging Face stores it beside a name."""
    if pa.types.is_struct(kind) and "bytes" in kind.names:
        kind = kind.field("bytes").type
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view())


def as_lists(column: pa.Array, members: Sequence[str] = _TEXT_MEMBERS) -> pa.Array:
    """A structured column as lists of text. An object gives the first of `members` that it has."""
    if column.type == pa.list_(pa.string()) and not column.values.null_count:
        return column
    return pa.array([texts_in(v, members) for v in python_values(column)], pa.list_(pa.string()))


def python_values(column: pa.Array) -> list[Any]:
    values: list[Any] = column.to_pylist()
    return [text and json.loads(text) for text in values] if column.type == pa.json_() else values


def texts_in(value: Any, members: Sequence[str] = _TEXT_MEMBERS, inner: bool = False) -> list[str]:
    """The texts in a value of any shape, without the coordinates and ids that come with them."""
    match value:
        case None:
            return []
        case list() | tuple():
            return [text for part in value for text in texts_in(part, members, True)]
        case dict():
            for member in members:
                for name, part in value.items():
                    if part is not None and re.fullmatch(member, str(name).lower()):
                        return texts_in(part, members, True)
            parts = [part for part in value.values() if isinstance(part, str | list | dict)]
            found = [] if inner and len(parts) > 1 else texts_in(parts, members, True)
            return [text for text in found if not re.fullmatch(r"[-\d.e]+", text)]
        case bytes():
            return [value.decode(errors="replace")]
        case float() if value.is_integer():
            return [str(int(value))]
    return [str(value)]


def as_numbers(column: pa.Array) -> pa.Array:
    """Lists of numbers, also from text such as `[0.1, 0.2]`; null where a cell is neither."""
    members = getattr(column.type, "value_type", pa.null())
    if pa.types.is_floating(members) or pa.types.is_integer(members):
        return column

    def numbers(text: str | None) -> Floats | None:
        try:
            return np.array((text or "").strip('"[]{}').replace(",", " ").split(), np.float32)
        except ValueError:
            return None

    texts = column.storage if column.type == pa.json_() else as_text(column)
    return pa.array(map(numbers, texts.to_pylist()), pa.list_(pa.float32()))


def join_present(columns: Sequence[pa.Array], separator: str) -> pa.Array:
    """Per row, the texts that are not null, joined; null where all are."""
    joined = columns[0]
    for column in columns[1:]:
        joined = pc.coalesce(pc.binary_join_element_wise(joined, column, separator), joined, column)
    return joined


def as_json_objects(columns: Mapping[str, pa.Array], rows: int) -> pa.Array:
    """Each row as a JSON object without its empty cells."""
    if not columns:
        return pa.repeat("{}", rows)
    members = [
        pc.binary_join_element_wise(json_text(name), as_json(column), ": ")
        for name, column in columns.items()
    ]
    return pc.binary_join_element_wise("{", join_present(members, ", ").fill_null(""), "}", "")


def as_json(column: pa.Array) -> pa.Array:
    """Each cell as JSON text, null where empty."""
    kind = column.type
    if kind == pa.json_():
        return column.storage
    if pa.types.is_nested(kind):
        return pa.array(
            [None if v is None else json_text(v) for v in column.to_pylist()], pa.string()
        )
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        return pa.nulls(len(column), pa.string())
    if pa.types.is_floating(kind):
        return pc.if_else(pc.is_finite(column), column.cast(pa.string()), NO_TEXT)
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_decimal(kind):
        return column.cast(pa.string())
    texts = as_text(column)
    quoted = pc.binary_join_element_wise('"', texts, '"', "")
    return rewrite(
        quoted,
        pc.match_substring_regex(texts, r'["\\\x00-\x1f]'),
        lambda text: json_text(text[1:-1]),
    )
