"""JSON and JSON Lines: arrays of objects, COCO annotations, and objects by file name."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias

import ijson
import pyarrow as pa

from cl_schema.addresses import without_secrets
from cl_service.errors import UserError
from cl_service.sources import limits
from cl_service.sources.tables.chunks import Chunk, Table, distinct_names, storable
from cl_service.sources.tables.text_files import line_blocks, line_fault

SUFFIXES = (".json", ".jsonl", ".ndjson")
_CHUNK_RECORDS = 2_048  # Few, since a record with an embedding takes 25 kB as Python objects.
_TOO_DEEP = f"the record is nested more than {limits.JSON_DEPTH} deep"

_Records: TypeAlias = Iterator[tuple[int, dict[str, Any] | str]]
"""Each record with its number; in place of a bad one, the reason."""


def open_records(path: Path, encoding: str) -> Table:
    if _has_record_per_line(path, encoding):
        return records_table(lambda: _line_records(path, encoding), "line {}")
    document = _Document(path, encoding)
    return records_table(lambda: enumerate(map(_checked, document.records()), 1), "record {}")


def _has_record_per_line(path: Path, encoding: str) -> bool:
    lines = (line.strip() for block in line_blocks(path, encoding) for line in block)
    head = list(islice(filter(None, lines), 2))
    if not head:
        raise UserError(f"{path.name} is empty.")
    if path.suffix.lower() != ".json":
        return not head[0].startswith("[")
    return (
        len(head) == 2
        and head[0].startswith("{")
        and head[0].endswith("}")
        and head[1].startswith("{")
    )


def _line_records(path: Path, encoding: str) -> _Records:
    for number, line in enumerate(chain.from_iterable(line_blocks(path, encoding)), 1):
        if line.strip():
            try:
                yield number, line_fault(line) or _checked(json.loads(line, strict=False))
            except RecursionError:
                yield number, _TOO_DEEP
            except ValueError as error:
                yield number, f"the line is not JSON ({getattr(error, 'msg', error)})"


def _checked(record: Any) -> dict[str, Any] | str:
    if not isinstance(record, dict):
        return "the record is not an object"
    level: list[Any] = [record]
    for _ in range(limits.JSON_DEPTH):
        level = [
            value
            for parent in level
            for value in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(value, dict | list)
        ]
        if not level:
            return record
    return _TOO_DEEP


class _Document:
    """One JSON value, streamed anew for each question."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self.encoding = path, encoding

    def records(self) -> Iterator[Any]:
        array = self._first_array_of_objects()
        if array is None:
            return self._by_file_name()
        if array in ("images.item", "annotations.item"):
            annotation = next(self._items("annotations.item"), None)
            if isinstance(annotation, dict) and "image_id" in annotation:
                return self._coco()
        return self._items(array)

    def _first_array_of_objects(self) -> str | None:
        with self._opened() as file:
            depth, member = 0, ""
            for event, value in ijson.basic_parse(file):
                if event == "start_array" and depth == 0:
                    return "item"
                if event == "map_key" and depth == 1:
                    member = value
                    if value.lower().endswith((".jpg", ".jpeg", ".png", ".webp")):
                        return None
                elif event == "start_array" and depth == 1:
                    member += ".item"
                elif event == "start_map" and depth == 2 and _holds_rows(member):
                    return member
                depth += event.startswith("start_") - event.startswith("end_")
        return None

    def _by_file_name(self) -> Iterator[dict[str, Any]]:
        with self._opened() as file:
            for name, value in ijson.kvitems(file, "", use_float=True):
                if isinstance(value, dict):
                    yield {"file": name} | value
                else:
                    # Sentences are captions, and a few words are a tag.
                    texts = value if isinstance(value, list) else [value]
                    prose = any(isinstance(text, str) and len(text.split()) > 3 for text in texts)
                    yield {
                        "file": name,
                        "caption" if prose or texts is not value else "tags": value,
                    }

    def _coco(self) -> Iterator[dict[str, Any]]:
        try:
            classes = {kind["id"]: kind["name"] for kind in self._items("categories.item")}
            labels: dict[Any, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
            for annotation in self._items("annotations.item"):
                found = labels[str(annotation["image_id"])]
                if "caption" in annotation:
                    found["caption"].append(annotation["caption"])
                if (name := classes.get(annotation.get("category_id"))) and name not in found[
                    "tags"
                ]:
                    found["tags"].append(name)
            for image in self._items("images.item"):
                yield image | labels.get(str(image["id"]), {})
        except (KeyError, TypeError) as error:
            raise UserError(
                f"{self.path.name} looks like COCO annotations, but an entry lacks {error}."
            ) from error

    def _items(self, prefix: str) -> Iterator[Any]:
        with self._opened() as file:
            yield from ijson.items(file, prefix, use_float=True)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            with self.path.open(encoding=self.encoding) as file:
                # ijson reads nothing but UTF-8.
                yield SimpleNamespace(read=lambda size: file.read(size).encode())
        except (ijson.JSONError, UnicodeError) as error:
            cause = " ".join(str(error).split()).removesuffix(" (right here) ------^")
            raise UserError(
                f"{self.path.name} is not valid JSON ({without_secrets(cause)}).",
                "Correct it there.",
            ) from error


def _holds_rows(member: str) -> bool:
    return member.endswith(".item") and member not in ("licenses.item", "categories.item")


def records_table(records: Callable[[], _Records], place: str) -> Table:
    # Any record may bring a new member or a new type, so the schema takes a pass of its own.
    kinds: dict[str, set[Any]] = defaultdict(set)
    for _, record in records():
        if isinstance(record, dict):
            for member, value in record.items():
                kinds[member].add(_kind(value))
        if len(kinds) > limits.COLUMNS:
            break
    if not kinds:
        first = next((f" ({place.format(n)}: {fault})" for n, fault in records() if fault), "")
        raise UserError(f"The file has no JSON object that can be read{first}.")
    types = {member: _common_type(found) for member, found in kinds.items()}
    schema = pa.schema(zip(distinct_names(list(types)), types.values(), strict=True))

    def chunks() -> Iterator[Chunk]:
        stream = records()
        while block := list(islice(stream, _CHUNK_RECORDS)):
            good = [record if isinstance(record, dict) else {} for _, record in block]
            columns = [
                _column([record.get(member) for record in good], kind)
                for member, kind in types.items()
            ]
            faults = {i: record for i, (_, record) in enumerate(block) if isinstance(record, str)}
            yield Chunk(pa.record_batch(columns, schema=schema), [n for n, _ in block], faults)

    return Table(schema, chunks, place)


def _kind(value: Any) -> Any:
    if isinstance(value, list):
        return frozenset(map(type, value))
    # Past 2**53 a whole number would not survive in a column that also has fractions.
    return object if type(value) is int and abs(value) > 2**53 else type(value)


def _common_type(kinds: set[Any]) -> pa.DataType:
    kinds = kinds - {type(None)}
    if kinds and all(isinstance(kind, frozenset) for kind in kinds):
        items = set().union(*kinds)
        if float in items and items <= {int, float}:
            return pa.list_(pa.float64())
        return pa.list_(pa.string()) if items <= {str} else pa.json_()
    for allowed, plain in (
        ({str}, pa.string()),
        ({bool}, pa.bool_()),
        ({int}, pa.int64()),
        ({int, float}, pa.float64()),
    ):
        if kinds <= allowed:
            return plain
    return pa.json_()


def _column(values: list[Any], kind: pa.DataType) -> pa.Array:
    if kind == pa.json_():
        texts = [None if value is None else json_text(value) for value in values]
        return pa.array(texts, pa.string()).cast(kind)
    try:
        return pa.array(values, kind)
    except UnicodeEncodeError:
        return pa.array(_plain(values), kind)


def json_text(value: Any) -> str:
    """Any value as JSON that Postgres accepts."""
    return json.dumps(_plain(value), ensure_ascii=False)


def _plain(value: Any) -> Any:
    match value:
        case None | bool() | int():
            return value
        case float():
            return value if value - value == 0 else None
        case dict():
            return {storable(str(name)): _plain(member) for name, member in value.items()}
        case list() | tuple():
            return [_plain(member) for member in value]
        case bytes():
            return None
    return storable(str(value))
